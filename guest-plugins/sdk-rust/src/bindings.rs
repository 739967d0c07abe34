//! Generated bindings. Each family has a world of its own, so that a plugin exports only its own.
#![allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks, reason = "generated code")]

pub mod base {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "base",
        additional_derives: [PartialEq],
        generate_unused_types: true,
        pub_export_macro: true,
    });
}

pub(crate) use base::scoria::plugin as imports;

macro_rules! family {
    ($name:ident, $world:literal) => {
        pub mod $name {
            wit_bindgen::generate!({
                path: "../../wit",
                world: $world,
                with: { "scoria:plugin/types@0.1.0": crate::bindings::imports::types },
                additional_derives: [PartialEq],
                pub_export_macro: true,
            });
            pub(crate) use exports::scoria::plugin::$name as wit;
        }
    };
}

family!(order, "order-family");
family!(admit, "admit-family");
family!(gang, "gang-family");
family!(filter, "filter-family");
family!(score, "score-family");
family!(evict, "evict-family");
family!(hold, "hold-family");
family!(devices, "devices-family");
family!(domains, "domains-family");
