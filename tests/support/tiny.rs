//! Real components that compile in milliseconds. They implement the `tool` interface without an SDK.

/// The parts of a component with one tool. Code is in the WebAssembly text format.
#[derive(Clone)]
pub struct Tiny {
    pub name: String,
    pub description: String,
    pub schema: String,
    /// The text that every call returns.
    pub answer: String,
    /// The name under which the interface is exported.
    pub interface: String,
    /// Extra items for the component, such as imports.
    pub imports: String,
    /// Extra items for the core module.
    pub module: String,
    /// Instructions that run at the start of `name`, when the host reads the tool's definition.
    pub on_describe: String,
    /// Instructions that run at the start of `execute`.
    pub on_execute: String,
    /// How many unused bytes the memory starts with, like a snapshot.
    pub padding: usize,
}

/// A plugin whose one tool, `name`, always returns `answer`.
pub fn answering(name: &str, answer: &str) -> Vec<u8> {
    Tiny { name: name.into(), answer: answer.into(), ..Tiny::default() }.build()
}

impl Default for Tiny {
    fn default() -> Tiny {
        Tiny {
            name: "tiny".into(),
            description: "Answers.".into(),
            schema: r#"{"type":"object"}"#.into(),
            answer: "ok".into(),
            interface: "toolcrib:plugin/tool@0.1.0".into(),
            imports: String::new(),
            module: String::new(),
            on_describe: String::new(),
            on_execute: String::new(),
            padding: 0,
        }
    }
}

impl Tiny {
    /// Returns the component's binary.
    pub fn build(&self) -> Vec<u8> {
        // Each text has a slot of 12 bytes: a result's tag, then the pointer and the length.
        let (mut slots, mut texts) = (Vec::new(), Vec::new());
        for text in [&self.name, &self.description, &self.schema, &self.answer] {
            slots.extend(
                [0, 48 + texts.len() as u32, text.len() as u32].into_iter().flat_map(u32::to_le_bytes),
            );
            texts.extend(text.bytes());
        }
        let mut data: String = slots.iter().chain(&texts).map(|byte| format!("\\{byte:02x}")).collect();
        data += &"x".repeat(self.padding);
        let Tiny { interface, imports, module, on_describe, on_execute, .. } = self;
        let pages = (texts.len() + self.padding) / 65536 + 2;
        let lift = |name: &str, signature: &str| {
            format!(
                r#"(func ${name} {signature} (canon lift (core func $i "{name}") (memory (core memory $i "memory")) (realloc (core func $i "realloc"))))"#
            )
        };
        let getters = ["name", "description", "schema"].map(|name| lift(name, "(result string)")).concat();
        let execute =
            lift("execute", r#"(param "arguments" string) (result (result string (error string)))"#);
        wat::parse_str(format!(
            r#"(component {imports}
                (core module $m
                    (memory (export "memory") {pages}) {module} (data (memory 0) (i32.const 0) "{data}")
                    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                        (i32.shl (memory.grow (i32.add (i32.shr_u (local.get 3) (i32.const 16)) (i32.const 1))) (i32.const 16)))
                    (func $name (export "name") (result i32) {on_describe} i32.const 4)
                    (func (export "description") (result i32) i32.const 16)
                    (func (export "schema") (result i32) i32.const 28)
                    (func (export "execute") (param i32 i32) (result i32) {on_execute} i32.const 36))
                (core instance $i (instantiate $m))
                {getters} {execute}
                (instance $tool (export "name" (func $name)) (export "description" (func $description))
                    (export "schema" (func $schema)) (export "execute" (func $execute)))
                (export "{interface}" (instance $tool)))"#
        ))
        .unwrap()
    }
}
