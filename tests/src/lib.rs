//! Compiles every Rust block in the README and the manual, and runs those that need no endpoint.

#[cfg(doctest)]
macro_rules! pages {
    ($root:literal, $($page:ident)*) => {
        #[doc = include_str!(concat!($root, "README.md"))]
        mod readme {}
        $(
            #[doc = include_str!(concat!($root, "docs/", stringify!($page), ".md"))]
            mod $page {}
        )*
    };
}

#[cfg(doctest)]
pages!(
    "../../",
    architecture attributes batches client clouds dynamic errors evaluation fallback providers quotes requests
    schemars secrets storing streaming testing tools tracing transports types versions
);

/// The manuals of the releases, which `.ci/run` extracts from the git history.
#[cfg(all(doctest, feature = "released-manual"))]
mod released {
    mod v0_1 {
        pages!(
            "../../target/released/0.1/",
            architecture attributes batches client errors providers requests schemars secrets streaming
            testing tools types versions
        );
    }

    mod v0_2 {
        pages!(
            "../../target/released/0.2/",
            architecture attributes batches client clouds dynamic errors evaluation fallback providers
            quotes requests schemars secrets storing streaming testing tools tracing transports types
            versions
        );
    }
}
