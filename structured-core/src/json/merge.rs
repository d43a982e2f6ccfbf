//! Deep merge of two JSON objects. Members that only one has are copied verbatim without being
//! decoded, because a request body can contain megabytes of images.

use super::cursor::Cursor;
use super::kind::JsonKind;
use super::parse::is_same_value;
use super::syntax::SyntaxError;
use super::write::{write_array, write_key, write_raw_member};

/// Adds the members of the object `extra` to the object `base`, preserving the order of both.
///
/// Nested objects are merged and arrays are concatenated. A value in `extra` replaces a scalar in
/// `base` only if they are equal or `is_replaceable` accepts the key. Any other conflict, and any of
/// `reserved_keys` that both objects have, is an error that contains the key.
pub(crate) fn merge_objects(
    base: &str,
    extra: &str,
    reserved_keys: &[&str],
    is_replaceable: &dyn Fn(&str) -> bool,
) -> Result<String, String> {
    let mut extra_members = split_members(extra).map_err(|error| error.to_string())?;
    let mut out = String::from("{");
    for (key, old) in split_members(base).map_err(|error| error.to_string())? {
        let Some(index) = extra_members.iter().position(|(extra_key, _)| *extra_key == key) else {
            write_raw_member(&mut out, &key, old);
            continue;
        };
        let (_, new) = extra_members.remove(index);
        match (Cursor::new(old).peek_kind(), Cursor::new(new).peek_kind()) {
            _ if reserved_keys.contains(&key.as_str()) => return Err(key),
            (Ok(JsonKind::Object), Ok(JsonKind::Object)) => {
                write_raw_member(
                    &mut out,
                    &key,
                    merge_objects(old, new, reserved_keys, is_replaceable)?,
                );
            }
            (Ok(JsonKind::Array), Ok(JsonKind::Array)) => {
                let contents = [old, new].map(|array| array[1..array.len() - 1].trim());
                write_key(&mut out, &key);
                write_array(
                    &mut out,
                    contents.iter().filter(|items| !items.is_empty()),
                    |out, items| {
                        out.push_str(items);
                    },
                );
            }
            // Replacing a container would discard its contents.
            (Ok(JsonKind::Object | JsonKind::Array), _) => return Err(key),
            _ if is_replaceable(&key) || is_same_value(old, new) => {
                write_raw_member(&mut out, &key, new)
            }
            _ => return Err(key),
        }
    }
    for (key, value) in extra_members {
        write_raw_member(&mut out, &key, value);
    }
    out.push('}');
    Ok(out)
}

/// Returns each key of `object` with the text of its value.
fn split_members(object: &str) -> Result<Vec<(String, &str)>, SyntaxError> {
    let mut members = Vec::new();
    Cursor::new(object).parse_members(|cursor, key| {
        members.push((key.to_owned(), cursor.parse_raw_value()?));
        Ok(())
    })?;
    Ok(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merge_with_defaults(base: &str, extra: &str) -> Result<String, String> {
        merge_objects(base, extra, &["reserved"], &|key| key == "default")
    }

    #[test]
    fn containers_are_merged_in_order() {
        let merged = merge_with_defaults(
            r#"{"z":[1],"y":[ ],"x":{"b":1.50,"default":1}}"#,
            r#"{"a":0,"x":{"default":2,"b":1.50},"y":[3],"z":[2]}"#,
        );
        assert_eq!(merged.unwrap(), r#"{"z":[1,2],"y":[3],"x":{"b":1.50,"default":2},"a":0}"#);
    }

    #[test]
    fn conflict_returns_the_key() {
        let base = r#"{"a":{"b":1},"reserved":1,"default":[]}"#;
        for (extra, key) in [
            (r#"{"a":{"b":2}}"#, "b"),
            (r#"{"reserved":1}"#, "reserved"),
            (r#"{"default":1}"#, "default"),
        ] {
            assert_eq!(merge_with_defaults(base, extra), Err(key.into()));
        }
    }
}
