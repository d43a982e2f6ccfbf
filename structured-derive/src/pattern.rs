//! Checks that a `pattern` is a valid regex, in the syntax that providers and the validator share.

use syn::LitStr;

#[cfg(not(feature = "pattern"))]
pub(crate) fn check_pattern(pattern: &LitStr) -> syn::Result<()> {
    let message = "`pattern` requires the `pattern` feature; enable it on structured-core";
    Err(syn::Error::new(pattern.span(), message))
}

#[cfg(feature = "pattern")]
pub(crate) fn check_pattern(pattern: &LitStr) -> syn::Result<()> {
    let text = pattern.value();
    let message = match (find_unsupported_syntax(&text), regex_lite::Regex::new(&text)) {
        (Some(syntax), _) => format!(
            "providers do not support {syntax} in `pattern`; remove it, and enforce that \
                rule with `validate`"
        ),
        (None, Err(error)) => format!("`pattern` is not a valid regex: {error}"),
        (None, Ok(_)) => return Ok(()),
    };
    Err(syn::Error::new(pattern.span(), message))
}

#[cfg(feature = "pattern")]
fn find_unsupported_syntax(pattern: &str) -> Option<&'static str> {
    let (mut rest, mut in_class) = (pattern.as_bytes(), false);
    loop {
        rest = match rest {
            [] => return None,
            [b'\\', b'1'..=b'9' | b'k', ..] => return Some("a backreference"),
            [b'\\', b'p' | b'P', ..] => return Some("a Unicode class"),
            [b'\\', b'A' | b'z' | b'<' | b'>', ..] => {
                return Some("an anchor other than `^` and `$`");
            }
            [b'\\', _, rest @ ..] => rest,
            [b'[', b':', ..] if in_class => return Some("a POSIX class"),
            [bracket @ (b'[' | b']'), rest @ ..] => {
                in_class = *bracket == b'[';
                rest
            }
            [b'(', b'?', kind @ ..] if !in_class => match kind {
                [b':', rest @ ..] => rest,
                [b'=' | b'!', ..] | [b'<', b'=' | b'!', ..] => return Some("lookaround"),
                _ => return Some("a flag or a named group"),
            },
            [_, rest @ ..] => rest,
        };
    }
}
