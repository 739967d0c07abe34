//! What is not a sound component of this contract is refused by name, before it decides anything.

use std::fs;
use std::time::Duration;

use scoria_scheduler::sandbox::limits;

use super::*;
use crate::support::{scoria, stream};

#[track_caller]
fn assert_file_refused(path: &Path, words: &[&str]) {
    let flag = format!("mine={}", path.display());
    let input = stream(&two_jobs(plugins("{name: mine}")));
    let outcome = scoria(&["simulate", "in.yaml", "--plugin", &flag], &[("in.yaml", &input)]);
    outcome.assert_bad_input(&[&["mine"], words].concat());
}

#[track_caller]
fn assert_refused(bytes: &[u8], words: &[&str]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    assert_file_refused(file.path(), words);
}

#[test]
fn a_core_module() {
    assert_refused(&wat::parse_str("(module)").unwrap(), &["core module", "wasm32-wasip2"]);
}

#[test]
fn text_and_a_truncated_component() {
    assert_refused(b"(component)", &["not WebAssembly"]);
    assert_refused(b"", &["not WebAssembly"]);
    let whole = fs::read(component(PACKAGES[0])).unwrap();
    assert_refused(&whole[..whole.len() / 2], &["not a valid component"]);
}

#[test]
fn another_version_of_the_contract() {
    assert_refused(&wrapping("", "0.2.0"), &["0.2.0", "0.1.0"]);
}

#[test]
fn a_component_that_is_no_plugin() {
    assert_refused(
        &wat::parse_str("(component)").unwrap(),
        &["does not export scoria:plugin/lifecycle"],
    );
    assert_refused(&wrapping("", "0.1.0"), &["configure"]);
}

#[test]
fn an_import_that_the_host_does_not_offer() {
    let text = r#"(component (import "wasi:http/outgoing-handler@0.2.0" (instance (export "handle" (func)))))"#;
    assert_refused(&wat::parse_str(text).unwrap(), &["wasi:http/outgoing-handler"]);
}

#[test]
fn precompiled_code_even_from_our_own_compiler() {
    let mut compile = crate::support::binary();
    compile.arg(scoria_scheduler::sandbox::COMPILE_COMMAND).env("SCORIA_COMPILE_SECONDS", "60");
    let native = compile.stdin(fs::File::open(component(PACKAGES[0])).unwrap()).output().unwrap();
    assert!(native.status.success() && !native.stdout.is_empty());
    assert_refused(&native.stdout, &["not WebAssembly"]);
}

#[test]
fn an_oversized_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::copy(component(PACKAGES[0]), &file).unwrap();
    file.as_file().set_len(limits::COMPONENT_BYTES + 1).unwrap();
    assert_file_refused(file.path(), &["larger than 64 MiB"]);
}

#[test]
fn a_start_function_that_hogs() {
    let forever = |body| format!("(func $start (loop {body} (br 0))) (start $start)");
    let grow_table = forever("(drop (table.grow (ref.null func) (i32.const 1000)))");
    for (fields, cause) in [
        (forever(""), "deadline exceeded"),
        (format!("(table 1 funcref) {grow_table}"), "table limit exceeded"),
        ("(table 100001 funcref)".into(), "table limit exceeded"),
        ("(memory 3000) (memory 3000)".into(), "memory limit exceeded"),
        ("(memory 0) ".repeat(65), "count too high"),
    ] {
        assert_refused(&wrapping(&fields, "0.1.0"), &[cause]);
    }
}

#[test]
fn a_module_that_is_slow_to_compile() {
    let hurried = compiler().with_time_limit(Duration::from_secs(1));
    let error = Library::stock().add("mine", &slow_to_compile(), &hurried).unwrap_err();
    assert_mentions(&error.to_string(), &["mine", "more than 1 s of CPU time"]);
}
