//! The set of keys that one object may have, including flattened fields, aliases and tags. It is a
//! fixed-size array with linear search, for use in const evaluation.

use crate::schema::shape::diagnostic::{Diagnostic, build_diagnostic};
use crate::schema::shape::{Field, Modifier, Shape, Tagging, str_eq};

/// This exceeds every provider's limit for an entire schema.
const CAPACITY: usize = 8192;

#[derive(Clone, Copy)]
struct Key {
    name: &'static str,
    /// For a required field and its aliases, the field's name.
    required_field: Option<&'static str>,
}

pub(super) struct KeySet {
    keys: [Option<Key>; CAPACITY],
    length: usize,
}

pub(super) const fn has_key(shape: &Shape, key: &str) -> bool {
    KeySet::from_shape(shape).contains(key)
}

pub(super) const fn report_duplicate_key(key: &str) -> Option<Diagnostic> {
    build_diagnostic(&["has the duplicate key `", key, "` in one object; rename one occurrence"])
}

impl KeySet {
    const EMPTY: Self = Self { keys: [None; CAPACITY], length: 0 };

    pub(super) const fn from_shape(shape: &Shape) -> Self {
        let mut keys = Self::EMPTY;
        keys.add_shape(shape);
        keys
    }

    /// Returns a key that is both in this set and a key of `field`.
    pub(super) const fn find_common_key(&self, field: &Field) -> Option<&'static str> {
        let mut other_keys = Self::EMPTY;
        other_keys.add_field(field);
        self.find_first_in(&other_keys)
    }

    pub(super) const fn intersects_shape(&self, other: &Shape) -> bool {
        self.find_first_in(&Self::from_shape(other)).is_some()
    }

    const fn find_first_in(&self, other_keys: &Self) -> Option<&'static str> {
        let mut index = 0;
        while let Some(key) = other_keys.keys[index] {
            if self.contains(key.name) {
                return Some(key.name);
            }
            index += 1;
        }
        None
    }

    /// Marks the required fields whose keys `other` also has as not required. Returns whether any
    /// required field remains.
    pub(super) const fn retain_unique_required(&mut self, other: &Shape) -> bool {
        let other_keys = Self::from_shape(other);
        let mut index = 0;
        while let Some(key) = self.keys[index] {
            if let Some(field) = key.required_field
                && other_keys.contains(key.name)
            {
                self.clear_required(field);
            }
            index += 1;
        }
        while index > 0 {
            index -= 1;
            if let Some(Key { required_field: Some(_), .. }) = self.keys[index] {
                return true;
            }
        }
        false
    }

    const fn clear_required(&mut self, field: &str) {
        let mut index = 0;
        while let Some(key) = &mut self.keys[index] {
            if matches!(key.required_field, Some(name) if str_eq(name, field)) {
                key.required_field = None;
            }
            index += 1;
        }
    }

    pub(super) const fn contains(&self, name: &str) -> bool {
        let mut index = 0;
        while let Some(key) = self.keys[index] {
            if str_eq(key.name, name) {
                return true;
            }
            index += 1;
        }
        false
    }

    const fn add_key(&mut self, name: &'static str, required_field: Option<&'static str>) {
        // The last slot stays `None` as the sentinel for the loops above.
        assert!(self.length + 1 < CAPACITY, "one object has more than 8,000 keys; split the type");
        self.keys[self.length] = Some(Key { name, required_field });
        self.length += 1;
    }

    const fn add_field(&mut self, field: &Field) {
        if field.is_flattened() {
            return self.add_shape(field.shape);
        }
        let required_field = if field.is_required() { Some(field.name) } else { None };
        self.add_key(field.name, required_field);
        let mut shape = field.shape;
        while let Shape::Annotated(modifier, inner) = shape {
            if let Modifier::Alias(alias) = modifier {
                self.add_key(alias, required_field);
            }
            shape = inner;
        }
    }

    const fn add_shape(&mut self, shape: &Shape) {
        match shape.resolve() {
            Shape::Object(fields) => {
                let mut fields = *fields;
                while let Some(field) = fields.pop() {
                    self.add_field(&field);
                }
                while let Some(key) = fields.pop_skipped() {
                    self.add_key(key, None);
                }
            }
            Shape::Optional(inner) => self.add_shape(inner),
            Shape::Enum(data) => {
                if let Tagging::Internal { tag } | Tagging::Adjacent { tag, .. } = data.tagging {
                    self.add_key(tag, None);
                }
                let mut variants = data.variants;
                while let [variant, rest @ ..] = variants {
                    match (data.tagging, variant.payload) {
                        (Tagging::Adjacent { content, .. }, _) => {
                            return self.add_key(content, None);
                        }
                        (Tagging::External, _) => {
                            self.add_key(variant.name, None);
                            let mut aliases = variant.aliases;
                            while let [alias, rest @ ..] = aliases {
                                self.add_key(alias, None);
                                aliases = rest;
                            }
                        }
                        (_, Some(payload)) => self.add_shape(payload),
                        (_, None) => {}
                    }
                    variants = rest;
                }
            }
            _ => {}
        }
    }
}
