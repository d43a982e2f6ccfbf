//! Impls for numbers, strings and the other scalars of the standard library.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::derive_support::probe_fragment;
use super::macros::{impl_string_type, reflect_scalar};
use super::structured_output::StructuredOutput;
use super::whole::{Whole, parse_completed};
use crate::schema::shape::{Check, Constraint, FormatInfo, Keyword, Modifier, Shape, Visitor};
use crate::value::partial::{Change, PathSegment, Preview, Snapshot};

/// Implements the trait for a scalar, which is its own partial value and appears when it is complete.
macro_rules! impl_scalar {
    ($type:ty, $shape:expr, $value:pat => $snapshot:expr) => {
        impl_scalar!($type, $shape, $value => $snapshot, reflect_scalar);
    };
    ($type:ty, $shape:expr, $value:pat => $snapshot:expr, $reflect:ident) => {
        impl StructuredOutput for $type {
            const SHAPE: &'static Shape = &$shape;
            type Partial = Option<Self>;
            $reflect!();
        }

        impl Preview for $type {
            // Inlined, so that it is compiled only for the types that a program streams.
            #[inline]
            fn open(path: &[PathSegment], change: Change<'_>) -> Option<Self> {
                parse_completed(path, change).map(|(value, _)| value)
            }

            #[inline]
            fn snapshot(&self) -> Snapshot<'_> {
                let $value = *self;
                $snapshot
            }
        }
    };
}

macro_rules! reflect_float {
    () => {
        #[inline]
        fn __reflect(number: &Self, visitor: &mut dyn Visitor) {
            if number.is_finite() {
                visitor.visit_scalar(&|| serde_json::to_string(number));
            } else {
                visitor.visit_non_finite((*number).into());
            }
        }
    };
}

macro_rules! impl_integers {
    ($($unsigned:ty, $signed:ty: $bits:literal;)*) => {$(
        impl_scalar!($unsigned, Shape::Integer { bits: $bits, signed: false }, n => Snapshot::Unsigned(n as _));
        impl_scalar!($signed, Shape::Integer { bits: $bits, signed: true }, n => Snapshot::Signed(n as _));
        impl_scalar!(
            NonZero<$unsigned>,
            Shape::Annotated(&POSITIVE, &Shape::Annotated(&AT_LEAST_ONE, <$unsigned>::SHAPE)),
            n => Snapshot::Unsigned(n.get() as _)
        );
        impl_scalar!(
            NonZero<$signed>,
            Shape::Annotated(&Modifier::Check(Check::Probe(probe_fragment::<Self>)), &Shape::Annotated(&NON_ZERO, <$signed>::SHAPE)),
            n => Snapshot::Signed(n.get() as _)
        );
    )*};
}

const POSITIVE: Modifier = Modifier::Format(FormatInfo::new("nonzero", ""));
const NON_ZERO: Modifier = Modifier::Format(FormatInfo::new("nonzero", "Not 0."));
const AT_LEAST_ONE: Modifier = Modifier::Constraint(Constraint::integer(Keyword::Minimum, 1));

// `usize` is 64 bits here on every target, so that a schema is the same on every machine.
impl_integers!(u8, i8: 8; u16, i16: 16; u32, i32: 32; u64, i64: 64; u128, i128: 128; usize, isize: 64;);

impl_scalar!(f32, Shape::Float { bits: 32 }, n => Snapshot::F32(n), reflect_float);
impl_scalar!(f64, Shape::Float { bits: 64 }, n => Snapshot::F64(n), reflect_float);
impl_scalar!(bool, Shape::Boolean, value => Snapshot::Boolean(value));
impl_scalar!((), Shape::Null, () => Snapshot::Null);
impl_scalar!(
    char,
    Shape::Annotated(
        &Modifier::Format(FormatInfo::new("char", "")),
        &Shape::Annotated(&MIN_ONE_CHARACTER, &Shape::Annotated(&MAX_ONE_CHARACTER, &Shape::String)),
    ),
    character => Snapshot::String(character.to_string().into())
);

const MIN_ONE_CHARACTER: Modifier =
    Modifier::Constraint(Constraint::integer(Keyword::MinLength, 1));
const MAX_ONE_CHARACTER: Modifier =
    Modifier::Constraint(Constraint::integer(Keyword::MaxLength, 1));

impl<T: ?Sized + 'static> StructuredOutput for PhantomData<T> {
    const SHAPE: &'static Shape = &Shape::Null;
    type Partial = Option<Whole<Self>>;
}

macro_rules! impl_strings {
    ($($type:ty),*) => {$(
        impl StructuredOutput for $type {
            const SHAPE: &'static Shape = &Shape::String;
            type Partial = Option<String>;
            reflect_scalar!();
        }
    )*};
}

impl_strings!(String, Box<str>, Rc<str>, Arc<str>, Cow<'static, str>, PathBuf);
#[cfg(feature = "camino")]
impl_strings!(camino::Utf8PathBuf);
#[cfg(feature = "compact_str")]
impl_strings!(compact_str::CompactString);
#[cfg(feature = "smol_str")]
impl_strings!(smol_str::SmolStr);

impl_string_type!(Ipv4Addr, "ipv4", "", format = "ipv4");
impl_string_type!(Ipv6Addr, "ipv6", "", format = "ipv6");
impl_string_type!(IpAddr, "ip", "An IPv4 or IPv6 address.");
impl_string_type!(SocketAddrV4, "socket_v4", "An IPv4 address and a port, such as 192.0.2.1:80.");
impl_string_type!(
    SocketAddrV6,
    "socket_v6",
    "An IPv6 address and a port, such as [2001:db8::1]:80."
);
impl_string_type!(
    SocketAddr,
    "socket",
    "An IP address and a port, such as 192.0.2.1:80 or [2001:db8::1]:80."
);
