//! Macros that the impls for scalar types share.

/// Implements `__reflect` for a type that serializes as one JSON scalar.
macro_rules! reflect_scalar {
    () => {
        #[inline]
        fn __reflect(value: &Self, visitor: &mut dyn $crate::schema::shape::Visitor) {
            visitor.visit_scalar(&|| serde_json::to_string(value));
        }
    };
}
pub(super) use reflect_scalar;

/// Implements the trait for a type that is one string, which its own `Deserialize` validates.
macro_rules! impl_string_type {
    ($type:ty, $name:literal, $hint:literal $(, format = $format:literal)? $(, pattern = $pattern:expr, template = $template:literal)? $(, lenient = $lenient:literal)?) => {
        impl $crate::StructuredOutput for $type {
            const SHAPE: &'static $crate::schema::shape::Shape = {
                use $crate::schema::shape::{Check, FormatInfo, Modifier, Shape};
                const KNOWN: FormatInfo = FormatInfo {
                    $(
                        pattern: Some($pattern),
                        is_lossless: Some(|text| matches_template(text, $template)),
                    )?
                    $(is_lenient: $lenient,)?
                    #[cfg(feature = "eval")]
                    normalize: Some(|text| serde_json::from_value(text.into()).ok().as_ref().map(<$type>::to_string)),
                    ..FormatInfo::new($name, $hint)
                };
                &Shape::Annotated(
                    &Modifier::Check(Check::Probe($crate::output::derive_support::probe_fragment::<$type>)),
                    &Shape::Annotated(&Modifier::Format(KNOWN), $crate::output::macros::impl_string_type!(@shape $($format)?)),
                )
            };
            type Partial = Option<$crate::Whole<Self>>;
            $crate::output::macros::reflect_scalar!();
        }
    };
    (@shape) => { &Shape::String };
    (@shape $format:literal) => {
        &Shape::Annotated(&Modifier::Constraint($crate::schema::shape::Constraint::format($format)), &Shape::String)
    };
}
pub(super) use impl_string_type;
