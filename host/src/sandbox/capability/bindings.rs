//! Rust types and `Host` traits, generated from `wit/tool.wit`.

wasmtime::component::bindgen!({
    path: "wit",
    world: "toolset-plugin",
    imports: { "toolcrib:plugin/context": trappable, default: async | trappable },
    exports: { default: async },
});
