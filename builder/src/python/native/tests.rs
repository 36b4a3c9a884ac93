use std::fs;

use tempfile::TempDir;
use wasmparser::{Validator, WasmFeatures};

use super::adapt;
use super::library::{Library, SUFFIX};
use crate::{files, sources};

const EMSCRIPTEN: &str = ".cpython-314-wasm32-emscripten.so";

/// Adapts libraries that are given by their paths and their text. `*` in a path is the usual suffix.
fn adapted(libraries: &[(&str, &str)]) -> anyhow::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (path, fields) in libraries {
        let wasm = wat::parse_str(format!("(module {fields})"))?;
        files::write(&folder.path().join(path.replace('*', EMSCRIPTEN)), wasm)?;
    }
    adapt(folder.path()).map(|()| folder)
}

fn paths(folder: &TempDir) -> Vec<String> {
    let relative = sources::files(folder.path()).map(|file| file.strip_prefix(folder).unwrap().to_owned());
    relative.map(|path| path.to_string_lossy().replace('\\', "/").replace(SUFFIX, "*")).collect()
}

/// Also checks that the library is valid without exceptions.
fn read(folder: &TempDir, stem: &str) -> Vec<u8> {
    let wasm = fs::read(folder.path().join(format!("{stem}{SUFFIX}"))).unwrap();
    Validator::new_with_features(WasmFeatures::WASM2).validate_all(&wasm).unwrap();
    wasm
}

fn imports_and_exports(folder: &TempDir, stem: &str) -> [String; 2] {
    let wasm = read(folder, stem);
    let library = Library::read(stem, &wasm).unwrap();
    let imports = library.imports.iter().map(|import| import.name).collect::<Vec<_>>();
    let exports = library.exports.iter().map(|export| export.name).collect::<Vec<_>>();
    [imports, exports].map(|names| names.join(" ").replace(EMSCRIPTEN, "*"))
}

fn refusals(folder: &TempDir) -> String {
    String::from_utf8_lossy(&read(folder, "toolcrib.libs/refusals")).into_owned()
}

#[test]
fn handlers_are_dropped_and_a_throw_ends_the_call() {
    let before = r#"
        (type (func (param i32))) (type (func (result i32)))
        (import "env" "free" (func (type 0))) (import "env" "__cpp_exception" (tag (type 0)))
        (table 1 funcref) (elem (i32.const 0) 1)
        (func (export "PyInit_a") (type 1)
            try (result i32)
                try  i32.const 1  call 0  delegate 0
                call 1  i32.const 2  br_if 0  throw 0
            catch 0
                try  block  rethrow 2  end  delegate 0
            catch_all
                i32.const 3
            end)"#;
    let after = format!(
        r#"(module
        (type (func (param i32))) (type (func (result i32))) (type (func))
        (import "env" "free" (func (type 0))) (import "env" "p/a{EMSCRIPTEN}:throw" (func (type 2)))
        (table 1 funcref) (elem (i32.const 0) 2)
        (func (export "PyInit_a") (type 1)
            block (result i32)
                block  i32.const 1  call 0  end
                call 2  i32.const 2  br_if 0  call 1  unreachable
            end))"#
    );
    let folder = adapted(&[("p/a*", before)]).unwrap();
    assert_eq!(read(&folder, "p/a"), wat::parse_str(after).unwrap());
    assert!(refusals(&folder).contains("panic: the native code of `p` threw an exception"));
}

#[test]
fn each_import_is_kept_renamed_adapted_or_refused() {
    let fields = r#"
        (import "env" "PyErr_Clear" (func)) (import "env" "sinf" (func (param f32) (result f32)))
        (import "env" "fiprintf" (func (param i32 i32 i32) (result i32)))
        (import "env" "clock_gettime" (func (param i32 i32) (result i32)))
        (import "env" "stat" (func (param i32 i32) (result i32))) (import "GOT.func" "stat" (global (mut i32)))"#;
    let folder = adapted(&[("p/a*", fields)]).unwrap();
    let [imports, _] = imports_and_exports(&folder, "p/a");
    assert_eq!(imports, "PyErr_Clear sinf fprintf emscripten:clock_gettime p/a*:stat p/a*:stat");
    assert_eq!(paths(&folder), ["p/a*", "toolcrib.libs/libc*", "toolcrib.libs/refusals*"]);
    assert!(refusals(&folder).contains("the native code of `p` called `stat`, which is not available"));
}

#[test]
fn an_unchecked_variable_fails_the_build() {
    let error = adapted(&[("p/a*", r#"(import "GOT.mem" "timezone" (global (mut i32)))"#)]).unwrap_err();
    let message = error.to_string();
    assert!(message.contains("the package `p`") && message.contains("needs `timezone`"), "{message}");
}

#[test]
fn a_packages_symbols_are_its_own() {
    let extension = r#"
        (import "GOT.mem" "flags" (global (mut i32))) (import "GOT.func" "free" (global (mut i32)))
        (import "env" "inflate" (func))
        (global (export "flags") i32 (i32.const 0)) (func (export "PyInit_x") (export "free") (export "unused"))"#;
    let bundled = r#"(func (export "inflate") (export "deflate"))"#;
    let folder = adapted(&[
        ("p/a*", extension),
        ("p/b.abi3.so", extension),
        ("q/a*", extension),
        ("z.libs/z.so.1", bundled),
    ])
    .unwrap();
    let imports = |stem| imports_and_exports(&folder, stem)[0].clone();
    assert_eq!(imports("p/b"), "p/a*:flags p/b.abi3.so:free z.libs/z.so.1:inflate");
    assert_eq!(imports("q/a"), "q/a*:flags q/a*:free z.libs/z.so.1:inflate");
    assert_eq!(imports_and_exports(&folder, "p/a")[1], "p/a*:flags PyInit_x p/a*:free");
    assert_eq!(imports_and_exports(&folder, "z.libs/z.so.1")[1], "z.libs/z.so.1:inflate");
}

#[test]
fn test_modules_are_left_out_and_other_platforms_files_are_unchanged() {
    let wasi = r#"(@dylink.0 (needed "libc.so")) (import "env" "stat" (func))"#;
    let folder = adapted(&[("p/_a_tests*", ""), ("p/tests/b*", ""), ("p/c.abi3.so", wasi)]).unwrap();
    fs::write(folder.path().join("p/linux.so"), b"\x7fELF").unwrap();
    adapt(folder.path()).unwrap();
    assert_eq!(paths(&folder), ["p/c*", "p/linux.so"]);
    assert_eq!(imports_and_exports(&folder, "p/c")[0], "stat");
}
