//! A component that passes for one built from an MCP server, and compiles in milliseconds. Each call returns
//! its arguments as its output's metadata, so a test decides what the server answers.

use toolcrib::{Value, json};

/// `tools` are as a server lists them.
pub fn server_plugin(tools: &[Value], instructions: Option<&str>, needs: Value) -> Vec<u8> {
    // The result of `execute` is at 0, that of `definitions` at 48, and its records of 36 bytes at 56.
    let texts_start = 56 + 36 * tools.len();
    let (mut words, mut texts) = (vec![56, tools.len()], String::new());
    for (index, tool) in tools.iter().enumerate() {
        let mut rest = tool.as_object().unwrap().clone();
        let [name, description, schema] =
            ["name", "description", "inputSchema"].map(|key| rest.remove(key).unwrap_or("".into()));
        let mut metadata = json!({"toolcrib/server": {"tool": rest}});
        if index == 0 {
            metadata["toolcrib/server"]["instructions"] = instructions.into();
            metadata["needs"] = needs.clone();
        }
        let fields = [name, description, schema.to_string().into(), metadata.to_string().into()];
        for (position, field) in fields.iter().filter_map(Value::as_str).enumerate() {
            // The last field is an option, whose tag comes first.
            words.extend(
                (position == 3).then_some(1).into_iter().chain([texts_start + texts.len(), field.len()]),
            );
            texts += field;
        }
    }
    let bytes = words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).chain(texts.bytes());
    let data: String = bytes.map(|byte| format!("\\{byte:02x}")).collect();
    let pages = (texts_start + texts.len()) / 65536 + 1;
    let options = r#"(memory (core memory $i "memory")) (realloc (core func $i "realloc"))"#;
    wat::parse_str(format!(
        r#"(component
            (core module $m
                (memory (export "memory") {pages}) (data (i32.const 48) "{data}")
                (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                    (i32.shl (memory.grow (i32.add (i32.shr_u (local.get 3) (i32.const 16)) (i32.const 1))) (i32.const 16)))
                (func (export "definitions") (result i32) i32.const 48)
                (func (export "execute") (param i32 i32 i32 i32) (result i32)
                    (i32.store (i32.const 36) (i32.const 1))
                    (i32.store (i32.const 40) (local.get 2))
                    (i32.store (i32.const 44) (local.get 3))
                    i32.const 0))
            (core instance $i (instantiate $m))
            (type $definition (record (field "name" string) (field "description" string) (field "schema" string)
                (field "metadata" (option string))))
            (type $attachment (record (field "mime-type" string) (field "bytes" (list u8))
                (field "uri" (option string)) (field "metadata" (option string))))
            (type $output (record (field "message" (option string)) (field "data" (option string))
                (field "attachments" (list $attachment)) (field "metadata" (option string))))
            (func $definitions (result (list $definition)) (canon lift (core func $i "definitions") {options}))
            (func $execute (param "name" string) (param "arguments" string) (result (result $output (error $output)))
                (canon lift (core func $i "execute") {options}))
            (instance $toolset (export "definition" (type $definition)) (export "attachment" (type $attachment))
                (export "output" (type $output)) (export "definitions" (func $definitions)) (export "execute" (func $execute)))
            (export "toolcrib:plugin/toolset@0.1.0" (instance $toolset)))"#
    ))
    .unwrap()
}

/// The arguments that make such a plugin return `result`.
pub fn answering_with(result: Value) -> Value {
    json!({"toolcrib/server": {"result": result}})
}
