//! Runs plugins as WebAssembly components, within limits, and checks what they answer.
//!
//! No other module names wasmtime.

mod answers;
mod bindings;
mod compiler;
mod deadline;
mod engine_config;
mod eviction_hooks;
mod hooks;
mod imports;
mod instance;
mod library;
pub mod limits;
mod output;
mod plugin;
mod reads;
mod wasi;

pub use answers::{
    CheckAnswer, Keys, Need, NodeReason, Reach, Refusal, Scale, TermAnswer, TermSpec, Values,
    Verdicts, Vote,
};
pub use compiler::{COMPILE_COMMAND, Compiler, serve_compile};
pub use eviction_hooks::{HoldClaim, Purpose, Stance, Waiter};
pub use hooks::{Items, Question};
pub use library::{Compiled, Library, LoadError, check_header, read_component};
pub use plugin::{Family, Fault, HookCost, Plugin};
pub use reads::{AskerReads, DomainCount, Facet, Located, PodReads, Reads, StateReads};
