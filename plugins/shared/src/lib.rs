//! What the plugins that read files have in common: paths, size limits and text encodings.

pub mod content;
pub mod paths;

use toolcrib_sdk::Result;

/// Reads the text file that a model named.
///
/// # Errors
/// Fails, naming the file and the cause, if it is not granted, missing, too large or not text.
pub fn read_text(path: &str) -> Result<String> {
    let path = paths::resolve(path)?;
    let bytes = content::load(&path)?;
    Ok(content::decode(&bytes).ok_or_else(|| content::not_text(&path, &bytes))?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_decoded_and_binary_data_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            read_text(file.path().to_str().unwrap())
        };
        assert_eq!(read(b"\xff\xfe{\0}\0").unwrap(), "{}");
        assert!(read(b"\x7fELF\0").unwrap_err().message().ends_with("5 bytes of binary data"));
    }
}
