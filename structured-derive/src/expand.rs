//! Assembles the derive's output: the trait impls, the preview type and the compile-time checks.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Expr, Ident};

use crate::ast::Container;
use crate::attr::TypeAttrs;
use crate::const_checks::expand_const_checks;
use crate::generics::add_trait_bounds;
use crate::shape::{Expander, is_bare_integer};

/// Emits `errors` and a stub impl, so that uses of the type cause no further errors.
pub(crate) fn expand_fallback(
    input: &DeriveInput,
    attrs: &TypeAttrs,
    errors: Option<syn::Error>,
) -> TokenStream {
    let (krate, ident, errors) =
        (attrs.crate_path(), &input.ident, errors.map(syn::Error::into_compile_error));
    let mut generics = input.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .push(syn::parse_quote!(for<'__any> Self: #krate::__private::DeserializeOwned + 'static));
    let (parameters, arguments, where_clause) = generics.split_for_impl();
    let tools = attrs
        .tools
        .map(|_| quote!(impl #parameters #krate::Tools for #ident #arguments #where_clause {}));
    quote! {
        #errors
        impl #parameters #krate::StructuredOutput for #ident #arguments #where_clause {
            const SHAPE: &'static #krate::__private::Shape = &#krate::__private::Shape::Object(#krate::__private::Fields::NONE);
            type Partial = ::core::option::Option<()>;
        }
        #tools
    }
}

pub(crate) fn expand_impls(container: &Container<'_>) -> TokenStream {
    let krate = container.attrs.crate_path();
    let generics = add_trait_bounds(container, &krate);
    let expander = Expander { container, is_generic: !generics.params.is_empty() };
    let (ident, (parameters, arguments, where_clause)) =
        (container.ident, generics.split_for_impl());
    let (definition, id) = (expander.expand_definition(), compute_type_id(ident));
    // A constraint value may depend on a type parameter that no field uses, so it is part of the
    // id.
    let field_constraints = container
        .bodies()
        .flat_map(|(_, fields)| fields.as_slice())
        .flat_map(|field| &field.attrs.constraints);
    let constraint_hashes = field_constraints
        .filter(|(_, value)| !matches!(value, Expr::Lit(_)) && !is_bare_integer(value))
        .zip(0_u32..)
        .map(|((_, value), index)| {
            let value = expander.replace_self(value);
            quote!(((#value) as f64).to_bits().rotate_left(#index))
        });
    let link = if expander.is_generic {
        quote!(__s::Shape::Named(__s::DefinitionRef::for_generic_instance(const { &#definition }, #id #(^ #constraint_hashes)*)))
    } else {
        quote!({
            static DEFINITION: __s::Definition = #definition;
            __s::Shape::Named(__s::DefinitionRef::new(&DEFINITION, #id))
        })
    };
    let checks = (!expander.is_generic).then(|| expand_const_checks(container, &krate));
    let (partial, preview) = crate::partial::expand_partial(container, &krate, &generics);
    let tools = container
        .attrs
        .tools
        .map(|_| quote!(impl #parameters #krate::Tools for #ident #arguments #where_clause {}));
    let previous = container.attrs.previous.as_ref().map(|previous| {
        let check = expander.is_generic.then(
            || quote!(const { __s::check_previous_version(Self::SHAPE, <#previous as __S>::SHAPE) };),
        );
        let migrate = quote_spanned!(previous.span()=> __s::migrate::<#previous, Self, __M>);
        quote! {
            fn __migrate<__M: __s::Migration<Self>>(__migration: &mut __M) {
                use __s::{NoSerialize as _, ViaSerialize as _};
                #check
                #migrate(__migration, |__value| (&__s::MaybeSerialize(__value)).try_serialize())
            }
        }
    });
    let reflect = crate::reflect::expand_reflect(container);
    let deprecated = container.is_deprecated.then(|| quote!(, deprecated));
    quote! {
        #preview
        #[allow(long_running_const_eval #deprecated)]
        const _: () = {
            use #krate::{__private as __s, StructuredOutput as __S};
            #[automatically_derived]
            impl #parameters __S for #ident #arguments #where_clause {
                const SHAPE: &'static __s::Shape = &#link;
                type Partial = #partial;
                #reflect
                #previous
            }
            #tools
            #checks
        };
    }
}

/// Identifies a type among all that one program derives. Const code cannot compare a `TypeId`.
///
/// It is a hash of the crate, and the name and location of the type. A `macro_rules` macro can
/// declare several types at one location, so those are numbered.
fn compute_type_id(ident: &Ident) -> u64 {
    static OCCURRENCE_COUNTS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    let target = ["CARGO_CRATE_NAME", "CARGO_PKG_VERSION", "CARGO_BIN_NAME"].map(std::env::var_os);
    let span = ident.span().unwrap();
    let mut hasher = DefaultHasher::new();
    (target, ident.to_string(), span.file(), span.line(), span.column()).hash(&mut hasher);
    let mut counts = OCCURRENCE_COUNTS.lock().unwrap_or_else(PoisonError::into_inner);
    let count = counts.entry(hasher.finish()).or_default();
    *count += 1;
    count.hash(&mut hasher);
    hasher.finish()
}
