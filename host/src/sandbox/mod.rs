//! Runs plugins as WebAssembly components, within limits, and checks what they answer.
//!
//! No other module names wasmtime.

mod answers;
mod bindings;
mod compiler;
mod deadline;
mod device_hooks;
mod domain_hooks;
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
    Attributes, CheckAnswer, Keys, Need, NodeReason, Reach, Refusal, Scale, TermAnswer, TermSpec,
    Values, Verdicts, Vote,
};
pub use compiler::{COMPILE_COMMAND, Compiler, serve_compile};
pub use device_hooks::{DeviceChoice, DeviceQuestion};
pub use domain_hooks::{Area, Arrangement, Block, Choices};
pub use eviction_hooks::{HoldClaim, Purpose, Stance, Waiter};
pub use hooks::{Items, Question};
pub use library::{Compiled, Library, LoadError, check_header, read_component};
pub use plugin::{Family, Fault, HookCost, Plugin};
pub use reads::{AskerReads, DomainCount, Facet, Located, PodReads, Reads, StateReads};
