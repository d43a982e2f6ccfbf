//! The manual. Start with the [`tutorial`].

// The pages link to each other by reference, as in `[Providers][providers.md]`, and define those labels
// as files. The first definition of a label wins, so the ones below redirect the links to modules.
// The examples are compiled in the workspace's `tests` crate, which has their dependencies.
macro_rules! include_pages {
    ($($page:ident)*) => {
        include_pages!(@each [$($page)*] $($page)*);
    };
    (@each $all:tt $($page:ident)*) => {
        $(include_pages!(@one $all $page);)*
    };
    (@one [$($target:ident)*] $page:ident) => {
        $(#[doc = concat!("[", stringify!($target), ".md]: crate::guide::", stringify!($target))])*
        #[doc = ""]
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        pub mod $page {}
    };
}

include_pages! {
    tutorial types storing attributes versions dynamic quotes evaluation requests providers clouds
    client fallback tracing transports streaming tools batches testing errors secrets schemars
    performance architecture
}
