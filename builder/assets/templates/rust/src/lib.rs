use toolcrib_sdk::tool;

/// Greets a person by name.
///
/// # Arguments
/// * `name` - Who to greet.
#[tool(read_only, idempotent)]
fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::{json, testing};

    #[test]
    fn greets_by_name() {
        let output = testing::call("greet", json!({ "name": "Ada" })).unwrap();
        assert_eq!(output.message.as_deref(), Some("Hello, Ada!"));
    }
}
