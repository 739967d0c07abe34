//! A plugin that misbehaves as its arguments say. It uses the bare contract, because the SDK would
//! not let it give a malformed answer.
//!
//! Apart from its misdeed it passes every job and node, prefers the node with the last name, offers
//! every victim, and, if `hold` is the chosen family, wants room held for every job that waits.
#![cfg(target_family = "wasm")]

mod deeds;
mod hooks;
mod probes;

#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "
            package scoria:tests;
            world misbehaving {
                include scoria:plugin/base@0.1.0;
                export scoria:plugin/order@0.1.0;
                export scoria:plugin/admit@0.1.0;
                export scoria:plugin/gang@0.1.0;
                export scoria:plugin/filter@0.1.0;
                export scoria:plugin/score@0.1.0;
                export scoria:plugin/evict@0.1.0;
                export scoria:plugin/hold@0.1.0;
            }
        ",
        world: "scoria:tests/misbehaving",
        generate_all,
    });

    use crate::hooks::Misbehaving;
    export!(Misbehaving);
}
