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
    use super::*;

    #[test]
    fn greets_by_name() {
        assert_eq!(greet("Ada"), "Hello, Ada!");
    }
}
