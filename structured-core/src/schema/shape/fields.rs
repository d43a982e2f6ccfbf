//! Iteration over the packed names, descriptions and shapes of [`Fields`].

use super::{Conversion, ConversionKind, Fields, Modifier, Shape};

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) shape: &'static Shape,
}

impl Fields {
    pub const NONE: Self =
        Self { shapes: &[], packed_strings: "", name_char_count: 0, has_flattened: false };

    /// Removes and returns the first field.
    pub(crate) const fn pop(&mut self) -> Option<Field> {
        let [shape, rest @ ..] = self.shapes else { return None };
        self.shapes = rest;
        Some(Field {
            name: pop_string(&mut self.packed_strings),
            description: pop_string(&mut self.packed_strings),
            shape,
        })
    }

    /// Removes all remaining fields, then removes and returns the first key of a skipped field.
    pub(crate) const fn pop_skipped(&mut self) -> Option<&'static str> {
        while self.pop().is_some() {}
        if self.packed_strings.is_empty() {
            None
        } else {
            Some(pop_string(&mut self.packed_strings))
        }
    }
}

/// A reference to a name in a packed string. It is resolved only when a diagnostic needs it.
#[derive(Clone, Copy)]
pub(crate) struct NameRef {
    pub(crate) packed_strings: &'static str,
    pub(crate) index: u32,
}

impl NameRef {
    pub(crate) const fn from_name(name: &'static str) -> Self {
        Self { packed_strings: name, index: 0 }
    }

    pub(crate) const fn resolve(mut self) -> &'static str {
        let mut skip_count = self.index * 2;
        while skip_count > 0 {
            pop_string(&mut self.packed_strings);
            skip_count -= 1;
        }
        pop_string(&mut self.packed_strings)
    }
}

const fn pop_string(text: &mut &'static str) -> &'static str {
    let (mut bytes, mut length) = (text.as_bytes(), 0);
    while let [1..=u8::MAX, rest @ ..] = bytes {
        bytes = rest;
        length += 1;
    }
    let (first, rest) = text.split_at(length);
    *text = if bytes.is_empty() { rest } else { rest.split_at(1).1 };
    first
}

impl Field {
    /// The derive emits `Flatten` as the outermost modifier.
    pub(crate) const fn is_flattened(&self) -> bool {
        matches!(self.shape, Shape::Annotated(Modifier::Flatten, _))
    }

    /// Whether deserialization fails if this key is missing.
    pub(crate) const fn is_required(&self) -> bool {
        let mut shape = self.shape;
        while let Shape::Annotated(modifier, inner) = shape {
            if matches!(
                modifier,
                Modifier::Default
                    | Modifier::CustomDefault(_)
                    | Modifier::Conversion(Conversion { kind: ConversionKind::Field, .. })
            ) {
                return false;
            }
            shape = inner;
        }
        // An anonymous enum is a struct's tag, which serde ignores.
        !shape.is_nullable() && !matches!(shape, Shape::Enum(_))
    }
}
