//! Deterministic sample outputs of a requested size, for five kinds of schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use structured_core::StructuredOutput;

macro_rules! derive_types {
    ($($item:item)*) => {$(
        #[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema, StructuredOutput)]
        #[structured(partial)]
        $item
    )*};
}

derive_types! {
    /// A triaged support ticket.
    #[derive(rstructor::Instructor)]
    pub struct Ticket {
        /// One sentence.
        summary: String,
        priority: Priority,
        assignee: Option<String>,
        customer_email: String,
        /// In whole minutes.
        estimate: u32,
        confidence: f64,
        refund_requested: bool,
        details: String,
    }

    #[derive(rstructor::Instructor)]
    #[serde(rename_all = "snake_case")]
    pub enum Priority { Low, Medium, High }

    /// An order and its lines.
    #[derive(rstructor::Instructor)]
    pub struct Order { id: u64, customer: String, lines: Vec<Line> }

    #[derive(rstructor::Instructor)]
    pub struct Line { sku: String, name: String, quantity: u16, price: f64, priority: Priority, tags: Vec<String>, remark: Option<String> }

    /// What to do, in order.
    pub struct Plan { goal: String, steps: Vec<Step> }

    #[serde(tag = "action", rename_all = "snake_case")]
    pub enum Step { Click { selector: String, double: bool }, Type { selector: String, text: String }, Wait { seconds: f64 }, Back }

    pub struct Article { title: String, sections: Vec<Section> }
    pub struct Section { heading: String, body: String }
}

const ENGLISH: &str = "The parcel left the depot on Monday, but the customer says that it never came. She wrote \"please call me\" twice, and nobody did.\n\nWe should refund the postage and send another one by courier before the end of the week. ";
const NON_ASCII: &str = "Посылка ушла со склада в понедельник, но покупатель её не получил. 荷物は月曜日に倉庫を出ましたが、届いていません。\nΤο δέμα δεν έφτασε ποτέ 📦. ";

/// Returns about `bytes` bytes of `source`, repeated, from an offset that depends on `seed`.
fn generate_text(source: &str, seed: usize, bytes: usize) -> String {
    let mut text = String::new();
    source.chars().cycle().skip(seed * 37 % 150).find(|&character| {
        text.push(character);
        text.len() >= bytes
    });
    text
}

fn select_word(seed: usize) -> String {
    ["tea", "kettle", "saucer", "strainer", "cup", "caddy", "thermometer"][seed * seed % 11 % 7]
        .into()
}

fn select_priority(seed: usize) -> Priority {
    match seed * seed % 13 % 3 {
        0 => Priority::Low,
        1 => Priority::Medium,
        _ => Priority::High,
    }
}

/// Returns items whose JSON has a total length of about `bytes`.
fn generate_items<T: Serialize>(bytes: usize, build_item: impl Fn(usize) -> T) -> Vec<T> {
    let (mut items, mut total_len) = (Vec::new(), 60);
    while total_len < bytes {
        let next = build_item(items.len());
        total_len += serde_json::to_string(&next).unwrap().len() + 1;
        items.push(next);
    }
    items
}

pub fn build_ticket(bytes: usize) -> Ticket {
    Ticket {
        summary: "The parcel never came.".into(),
        priority: Priority::High,
        assignee: None,
        customer_email: "customer@example.org".into(),
        estimate: 45,
        confidence: 0.87,
        refund_requested: true,
        details: generate_text(ENGLISH, 0, bytes - 200),
    }
}

pub fn build_order(bytes: usize) -> Order {
    let build_line = |index: usize| Line {
        sku: format!("SKU-{}", index * 7919 % 100_000),
        name: format!("{} {}", select_word(index), select_word(index + 3)),
        quantity: (index * 31 % 400) as u16,
        price: (index * 7907 % 20_000) as f64 / 100.0,
        priority: select_priority(index),
        tags: (0..index * index % 7 % 4).map(|tag| select_word(index + tag)).collect(),
        remark: (index * index % 5 == 1).then(|| generate_text(ENGLISH, index, 30)),
    };
    Order {
        id: 4_711_815,
        customer: "Tea and Sundries Ltd".into(),
        lines: generate_items(bytes, build_line),
    }
}

pub fn build_plan(bytes: usize) -> Plan {
    let build_step = |index: usize| match index * index % 17 % 4 {
        0 => Step::Click {
            selector: format!("#{}-{index}", select_word(index)),
            double: index.is_multiple_of(3),
        },
        1 => Step::Type {
            selector: format!("input.{}", select_word(index)),
            text: generate_text(ENGLISH, index, 24),
        },
        2 => Step::Wait { seconds: (index % 40) as f64 / 4.0 },
        _ => Step::Back,
    };
    Plan { goal: "Order a kettle.".into(), steps: generate_items(bytes, build_step) }
}

pub fn build_article(bytes: usize, is_non_ascii: bool) -> Article {
    let source = if is_non_ascii { NON_ASCII } else { ENGLISH };
    let build_section = |index: usize| Section {
        heading: generate_text(source, index, 24),
        body: generate_text(source, index + 1, (bytes - 100).min(700 + index * 131 % 600)),
    };
    Article {
        title: generate_text(source, 2, 24),
        sections: generate_items(bytes - 50, build_section),
    }
}
