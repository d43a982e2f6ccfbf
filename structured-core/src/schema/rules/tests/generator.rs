//! Generates the source of seeded random types: shared, recursive, flattened, tagged, generic and
//! constrained, and with conflicting names.

use std::fmt::Write;

use fastrand::Rng;

const FAMILY_COUNT: usize = 12;
const TYPES_PER_FAMILY: usize = 9;
const DERIVE: &str = "#[derive(serde::Deserialize, crate::StructuredOutput)] #[structured(crate = crate, targets())]";

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Struct,
    /// A struct with a flattened enum, which is rendered as one object for each variant.
    FlattenedEnum,
    UnitEnum,
    Enum,
    List,
    Alias,
}

/// A module of types that refer to each other.
struct Family {
    random: Rng,
    categories: Vec<Category>,
    key_count: usize,
}

impl Family {
    fn choose_earlier_type(&mut self, category: Category) -> Option<usize> {
        let candidates: Vec<_> = (0..self.categories.len())
            .filter(|&index| self.categories[index] == category)
            .collect();
        self.random.choice(candidates)
    }

    fn generate_field_type(&mut self) -> String {
        let earlier = self.random.usize(..self.categories.len().max(1));
        let any = self.random.usize(..TYPES_PER_FAMILY);
        match self.random.u8(..12) {
            0..4 if !self.categories.is_empty() => format!("T{earlier}"),
            4 if !self.categories.is_empty() => format!("[T{earlier}; 2]"),
            5 => format!("Vec<T{any}>"),
            6 if !self.categories.is_empty() => format!("Option<T{earlier}>"),
            7 => format!(
                "Pair<{}>",
                self.random.choice(["u64", "usize", "String", "Box<str>", "bool"]).unwrap()
            ),
            8 if !self.categories.is_empty() => format!("crate::Entries<String, T{earlier}>"),
            9 => "Option<String>".into(),
            _ => "u8".into(),
        }
    }

    fn generate_fields(&mut self) -> String {
        let mut fields = String::new();
        for _ in 0..self.random.usize(1..4) {
            self.key_count += 1;
            let list = self.choose_earlier_type(Category::List);
            let ty = self.generate_field_type();
            let field = match list.filter(|_| self.random.u8(..4) == 0) {
                Some(list) => {
                    format!("#[structured(max_items = 5)] é{}: Option<T{list}>,", self.key_count)
                }
                None => format!("\n/// Words.\nk{}: {ty},", self.key_count),
            };
            fields += &field;
        }
        fields
    }

    fn generate_variants(&mut self, tagging: &str) -> String {
        let variant = |number| match self.random.u8(..3) {
            0 if tagging != "untagged" => format!("Unit{number},"),
            1 if tagging.is_empty() || tagging.contains("content") => {
                format!("One{number}({}),", self.generate_field_type())
            }
            _ if tagging == "untagged" => {
                format!("Own{number} {{ own{number}: u8, all: Option<u8> }},")
            }
            _ => format!("Many{number} {{ {} }},", self.generate_fields()),
        };
        (0..3).map(variant).collect()
    }

    fn generate_declaration(&mut self) -> String {
        let name = format!("T{}", self.categories.len());
        let rename =
            if self.random.u8(..3) == 0 { r#"#[serde(rename = "Same_name")]"# } else { "" };
        let (category, body) = match (
            self.random.u8(..9),
            self.choose_earlier_type(Category::Struct),
            self.choose_earlier_type(Category::Enum),
        ) {
            (0, ..) => (Category::UnitEnum, format!("pub enum {name} {{ Yes, No, Größer }}")),
            (1 | 2, ..) => {
                let taggings =
                    ["", r#"tag = "kind""#, r#"tag = "kind", content = "data""#, "untagged"];
                let tagging = self.random.choice(taggings).unwrap();
                (
                    Category::Enum,
                    format!(
                        "#[serde({tagging})] pub enum {name} {{ {} }}",
                        self.generate_variants(tagging)
                    ),
                )
            }
            (3, ..) => {
                (Category::List, format!("pub struct {name}(Vec<{}>);", self.generate_field_type()))
            }
            (4, Some(inner), _) => (Category::Alias, format!("pub struct {name}(T{inner});")),
            (5, Some(part), _) => (
                Category::Struct,
                format!(
                    "pub struct {name} {{ {} #[serde(flatten)] part: T{part} }}",
                    self.generate_fields()
                ),
            ),
            (6, _, Some(part)) => (
                Category::FlattenedEnum,
                format!(
                    "pub struct {name} {{ {} #[serde(flatten)] part: T{part} }}",
                    self.generate_fields()
                ),
            ),
            _ => (Category::Struct, format!("pub struct {name} {{ {} }}", self.generate_fields())),
        };
        self.categories.push(category);
        format!("{DERIVE} {rename} {body}\n")
    }
}

pub(super) fn generate_source() -> String {
    let mut source =
        format!("{DERIVE} pub struct Pair<T> {{ first: Option<T>, second: Vec<T> }}\n");
    let mut calls = String::new();
    for number in 0..FAMILY_COUNT {
        let mut family =
            Family { random: Rng::with_seed(number as u64), categories: Vec::new(), key_count: 0 };
        let types: String = (0..TYPES_PER_FAMILY).map(|_| family.generate_declaration()).collect();
        writeln!(
            source,
            "pub mod family{number} {{ #[allow(unused_imports)] use super::Pair; {types} }}"
        )
        .unwrap();
        (0..TYPES_PER_FAMILY).for_each(|index| {
            write!(calls, "$check::<generated::family{number}::T{index}>();").unwrap()
        });
    }
    writeln!(source, "macro_rules! for_each_generated {{ ($check:ident) => {{ {calls} }} }}")
        .unwrap();
    source
}
