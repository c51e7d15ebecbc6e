//! JSON text as rules write it and read it back.

/// Appends the one spelling that keys and constants have, and the closing quote, but not the
/// opening one. Only what must be escaped is, as `json.dumps(ensure_ascii=False)` does it.
pub(crate) fn spell(value: &str, spelling: &mut Vec<u8>) {
    let start = spelling.len();
    serde_json::to_writer(&mut *spelling, value).expect("writing to a vector cannot fail");
    spelling.remove(start);
}

/// What [`spell`] writes.
pub(crate) fn spelled(text: &str) -> Vec<u8> {
    let mut spelling = Vec::with_capacity(text.len() + 2);
    spell(text, &mut spelling);
    spelling
}

/// The value of a JSON string, from all that follows its opening quote.
pub(crate) fn unspelled(spelling: &[u8]) -> String {
    serde_json::from_slice(&[b"\"", spelling].concat()).unwrap_or_default()
}

/// The text of the JSON value that `output` ends with.
pub(crate) fn last_json_value(output: &[u8]) -> &[u8] {
    let mut depth = 0_usize;
    let mut start = output.len();
    while start > 0 {
        start -= 1;
        match output[start] {
            b'"' => start = opening_quote(&output[..start]),
            b']' | b'}' => depth += 1,
            b'[' | b'{' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            byte if byte.is_ascii_alphanumeric() || b"+-.".contains(&byte) => continue,
            _ => return &output[start + 1..],
        }
        if depth == 0 {
            break;
        }
    }
    &output[start..]
}

/// Where the string starts whose content `output` ends with.
fn opening_quote(output: &[u8]) -> usize {
    // Within a string, every quote follows a backslash; the opening quote of a key or item never does.
    memchr::memrchr_iter(b'"', output).find(|&at| at == 0 || output[at - 1] != b'\\').unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_last_value() {
        for value in [r#""a\"]\\""#, "-1.5e+3", "true", r#"{"k": ["}", 1, {}]}"#, "[]", r#""""#] {
            for before in ["", "[", r#"["x\\", "#, "[1,"] {
                let output = format!("{before}{value}");
                assert_eq!(last_json_value(output.as_bytes()), value.as_bytes(), "{output}");
            }
        }
    }
}
