//! Real components, for every suite that needs some.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The misbehaving guest, and three examples.
pub const PACKAGES: [&str; 4] =
    ["misbehaving-guest", "example-cheapest-node", "example-maintenance", "example-best-fit"];

/// The component of one of [`PACKAGES`]. They are built as the stock plugins are, and beside them,
/// so that their dependencies are shared.
pub fn component(package: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let guests = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("guests");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--profile", "guest", "--target", "wasm32-wasip2"]);
        cargo
            .arg("--target-dir")
            .arg(&guests)
            .args(PACKAGES.map(|name| format!("--package={name}")));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128");
        assert!(cargo.status().expect("cargo starts").success(), "the guests did not build");
        guests.join("wasm32-wasip2/guest")
    });
    FOLDER.join(package.replace('-', "_")).with_extension("wasm")
}

/// A component that instantiates a core module with these fields, and claims to have a `lifecycle`.
pub fn wrapping(fields: &str, version: &str) -> Vec<u8> {
    let text = format!(
        r#"(component
            (core module $m {fields})
            (core instance (instantiate $m))
            (instance $lifecycle)
            (export "scoria:plugin/lifecycle@{version}" (instance $lifecycle)))"#
    );
    wat::parse_str(text).unwrap()
}

/// A small component that takes the compiler very long.
pub fn slow_to_compile() -> Vec<u8> {
    // Each of the nested loops must pass on every local, so the work grows with the square.
    const SIZE: usize = 2500;
    let locals = "(local i32) ".repeat(SIZE);
    let bump = |at| format!("local.get {at} i32.const 1 i32.add local.set {at} ");
    let body: String = (0..SIZE).map(bump).collect();
    let (open, close) = ("loop ".repeat(SIZE), "local.get 0 br_if 0 end ".repeat(SIZE));
    wrapping(&format!("(func (export \"f\") {locals} {open} {body} {close})"), "0.1.0")
}

/// A component with one of its strings replaced by another of the same length.
pub fn patched(mut wasm: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let at = memchr::memmem::find(&wasm, old.as_bytes()).expect("the string is in the component");
    wasm[at..][..new.len()].copy_from_slice(new.as_bytes());
    wasm
}
