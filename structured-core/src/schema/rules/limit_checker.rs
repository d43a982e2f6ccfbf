//! Computes the totals of a shape's schema during const evaluation.
//!
//! The algorithm is a depth-first search over the named types that finds cycles with low links, as
//! in Tarjan's algorithm. Const evaluation has a small call stack, so the search uses an explicit
//! one. Each type is scanned once, and each reference to another type becomes a task.

use super::checker_state::{Entry, Findings, Position, ROOT, Slot, State, Task};
use super::totals::{LARGE_ENUM_THRESHOLD, Totals};
use crate::schema::shape::diagnostic::Diagnostic;
use crate::schema::shape::lint::lint_definition;
use crate::schema::shape::{
    DefinitionRef, Enum, Fields, Modifier, NameRef, Shape, Tagging, WRAPPER_KEY, str_eq,
};

pub(super) struct LimitChecker<const MAX_TYPES: usize, const MAX_TASKS: usize> {
    /// The keys of a hash table with linear probing, whose values are `entries`.
    pub(super) references: [Option<DefinitionRef>; MAX_TYPES],
    entries: [Entry; MAX_TYPES],
    type_count: usize,
    tasks: [Task; MAX_TASKS],
    task_count: usize,
    /// A table has overflowed, so the totals are incomplete.
    is_full: bool,
    visited_count: u16,
    /// A type is used twice or is recursive, so `$defs` may have names to count.
    has_definitions: bool,
    totals: Totals,
    count_unions: bool,
    lint_generics: bool,
    recursion: Option<(&'static str, NameRef)>,
    case_collision: Option<&'static str>,
    diagnostic: Option<Diagnostic>,
}

impl<const MAX_TYPES: usize, const MAX_TASKS: usize> LimitChecker<MAX_TYPES, MAX_TASKS> {
    pub(super) const fn new(limits: &Totals, lint_generics: bool) -> Self {
        Self {
            references: [None; MAX_TYPES],
            entries: [Entry::UNVISITED; MAX_TYPES],
            type_count: 0,
            tasks: [Task::Finish(ROOT); MAX_TASKS],
            task_count: 0,
            is_full: false,
            visited_count: 0,
            has_definitions: false,
            totals: Totals::ZERO,
            count_unions: limits.unions != usize::MAX,
            lint_generics,
            recursion: None,
            case_collision: None,
            diagnostic: None,
        }
    }

    /// Returns `false` if the tables are too small.
    pub(super) const fn visit_root(&mut self, root: &Shape) -> bool {
        let is_struct = root.is_struct();
        if is_struct {
            self.scan_shape(root, Position::start_of(ROOT), 1);
        } else {
            let wrapper = self.enter_object(Position {
                field: NameRef::from_name(WRAPPER_KEY),
                ..Position::start_of(ROOT)
            });
            self.totals.characters += WRAPPER_KEY.len();
            self.scan_property(root, wrapper, 1);
        }
        self.run_tasks();
        // The root and any newtypes around it are inlined, so they do not count as uses. A recursive
        // root is rendered a second time in `$defs`.
        let mut shape = root.strip_modifiers();
        let mut is_copied = false;
        while is_struct
            && !self.is_full
            && let Shape::Named(reference) = shape
        {
            let slot = self.find_or_insert(reference);
            self.entries[slot as usize].use_count -= 1;
            if !is_copied && self.entries[slot as usize].low_link.is_some() {
                is_copied = true;
                self.scan_merged(root, Position::start_of(slot), 1);
            }
            shape = reference.get().shape.strip_modifiers();
        }
        if self.has_definitions {
            self.count_definitions();
        }
        !self.is_full
    }

    /// Visits one field of `owner`, which is treated as already in progress.
    pub(super) const fn visit_recursive_field(&mut self, owner: DefinitionRef, field: &Shape) {
        self.references[ROOT as usize] = Some(owner);
        self.entries[ROOT as usize].state = State::InProgress;
        self.scan_shape(field, Position::start_of(ROOT), 1);
        self.run_tasks();
    }

    /// Adds the lengths of the names that the renderer puts in `$defs`.
    const fn count_definitions(&mut self) {
        let mut names = [""; MAX_TYPES];
        let mut count = 0;
        let mut slot = 1;
        while slot < MAX_TYPES {
            if let (
                Some(reference),
                Entry { use_count: 2.., .. } | Entry { use_count: 1, low_link: Some(_), .. },
            ) = (&self.references[slot], &self.entries[slot])
                && !reference.get().shape.is_scalar()
            {
                names[count] = reference.get().name;
                self.totals.characters +=
                    compute_definition_name_len(names[count], names.split_at(count).0);
                count += 1;
            }
            slot += 1;
        }
    }

    const fn run_tasks(&mut self) {
        while self.task_count > 0 && !self.is_full {
            match self.tasks[self.task_count - 1] {
                Task::Visit(position, slot) => self.visit_reference(position, slot),
                Task::Finish(slot) => self.finish_type(slot),
            }
        }
        self.totals.depth = self.entries[ROOT as usize].depth as usize;
    }

    const fn push_task(&mut self, task: Task) {
        if self.task_count == MAX_TASKS {
            self.is_full = true;
        } else {
            self.tasks[self.task_count] = task;
            self.task_count += 1;
        }
    }

    /// Returns the slot of a type, and inserts the type if it is new.
    const fn find_or_insert(&mut self, reference: &DefinitionRef) -> Slot {
        let mut slot = (reference.id >> 32) as usize % (MAX_TYPES - 1) + 1;
        while let Some(other) = &self.references[slot] {
            if other.id == reference.id || self.is_full {
                return slot as Slot;
            }
            slot = slot % (MAX_TYPES - 1) + 1;
        }
        self.references[slot] = Some(*reference);
        self.type_count += 1;
        self.is_full |= self.type_count == MAX_TYPES - 1;
        if self.lint_generics
            && let (Some(_), None) = (&reference.get().options.generic, &self.diagnostic)
        {
            self.diagnostic = lint_definition(reference.get());
        }
        slot as Slot
    }

    const fn visit_reference(&mut self, position: Position, slot: Slot) {
        let entry = &mut self.entries[slot as usize];
        match (entry.state, &self.references[slot as usize]) {
            // The task stays on the stack, and runs again after this type has finished.
            (State::Unvisited, Some(reference)) => {
                let definition = reference.get();
                self.visited_count += 1;
                entry.state = State::InProgress;
                entry.preorder = self.visited_count;
                self.push_task(Task::Finish(slot));
                return self.scan_shape(&definition.shape, Position::start_of(slot), 1);
            }
            (State::Finished, _) => self.add_finished_type(position, slot),
            _ => self.record_back_edge(position, slot),
        }
        self.task_count -= 1;
    }

    const fn add_finished_type(&mut self, position: Position, slot: Slot) {
        let Entry { depth, has_128_bit_integer, .. } = self.entries[slot as usize];
        if has_128_bit_integer {
            self.record_128_bit_integer(position);
        }
        let mut start = slot;
        while let Entry { state: State::Finished, low_link: Some(earlier), .. } =
            self.entries[start as usize]
            && earlier != start
        {
            start = earlier;
        }
        // Each type in a cycle is rendered once, in `$defs`, so a cycle adds no depth.
        if let State::InProgress = self.entries[start as usize].state {
            self.record_back_edge(position, start);
            self.record_depth(depth, position, Some(slot));
        } else {
            self.record_depth(
                position.level + self.entries[start as usize].depth,
                position,
                Some(start),
            );
        }
    }

    const fn finish_type(&mut self, slot: Slot) {
        self.task_count -= 1;
        self.entries[slot as usize].state = State::Finished;
        if let Entry { has_backtracking_enum: true, low_link: Some(_), .. } =
            self.entries[slot as usize]
        {
            self.record_diagnostic(
                Position::start_of(slot),
                "is a recursive untagged enum with several struct variants, which serde \
                deserializes in exponential time; add a tag with `#[serde(tag = \"..\")]`",
            );
        }
    }

    const fn record_depth(&mut self, depth: u16, position: Position, next: Option<Slot>) {
        let entry = &mut self.entries[position.owner as usize];
        if depth > entry.depth {
            entry.depth = depth;
            entry.max_depth_edge = Some((position, next));
        }
    }

    const fn record_back_edge(&mut self, position: Position, slot: Slot) {
        match self.entries[position.owner as usize].low_link {
            Some(earlier)
                if self.entries[earlier as usize].preorder
                    < self.entries[slot as usize].preorder => {}
            _ => self.entries[position.owner as usize].low_link = Some(slot),
        }
        self.has_definitions = true;
        self.recursion = Some((self.get_type_name(position.owner), position.field));
    }

    const fn record_lazy_edge(&mut self, position: Position) {
        let is_root_owner = matches!(
            (&self.references[ROOT as usize], &self.references[position.owner as usize]),
            (Some(root), Some(owner)) if root.id == owner.id
        );
        self.record_back_edge(position, if is_root_owner { ROOT } else { position.owner });
    }

    const fn record_128_bit_integer(&mut self, position: Position) {
        self.entries[position.owner as usize].has_128_bit_integer = true;
        if position.is_buffered {
            self.record_diagnostic(
                position,
                "contains a 128-bit integer, which serde cannot deserialize inside `flatten`, `tag` or \
                `untagged`; use a 64-bit integer or a `String`",
            );
        }
    }

    const fn get_type_name(&self, slot: Slot) -> &'static str {
        match &self.references[slot as usize] {
            Some(reference) => reference.get().name,
            None => "",
        }
    }

    const fn record_diagnostic(&mut self, position: Position, message: &str) {
        if self.diagnostic.is_none() {
            self.diagnostic = Some(
                Diagnostic::for_field(self.get_type_name(position.owner), position.field.resolve())
                    .append(&[message]),
            );
        }
    }

    pub(super) const fn collect_findings(&mut self, limits: &Totals) -> Findings {
        if self.is_full {
            self.diagnostic = Some(Diagnostic::from_parts(&[
                "the schema has too many types to check (the maximum is 4,094 types and 8,192 pending references); split the type",
            ]));
        }
        Findings {
            totals: self.totals,
            max_depth_path: if self.totals.depth > limits.depth {
                Some(self.format_max_depth_path())
            } else {
                None
            },
            recursion: self.recursion,
            case_collision: self.case_collision,
            diagnostic: self.diagnostic,
            type_count: self.type_count,
        }
    }

    const fn format_max_depth_path(&self) -> Diagnostic {
        let mut path = Diagnostic::from_parts(&[]);
        let mut next = Some(ROOT);
        while let Some(slot) = next
            && let Some((position, inner)) = self.entries[slot as usize].max_depth_edge
        {
            let field = position.field.resolve();
            path = path.append(&[
                if field.is_empty() { "" } else { "." },
                field,
                if position.is_in_array { "[]" } else { "" },
            ]);
            next = inner;
        }
        path
    }
}

// Scanning one type. `copies` is the number of times that the schema repeats a part: for example,
// the siblings of a flattened enum are repeated in each variant.
impl<const MAX_TYPES: usize, const MAX_TASKS: usize> LimitChecker<MAX_TYPES, MAX_TASKS> {
    const fn scan_shape(&mut self, shape: &Shape, position: Position, copies: usize) {
        match shape {
            Shape::Named(reference) => {
                let slot = self.find_or_insert(reference);
                self.entries[slot as usize].use_count += copies;
                self.has_definitions |= self.entries[slot as usize].use_count > 1;
                self.push_task(Task::Visit(position, slot));
            }
            Shape::Object(fields) => {
                let inner_position = self.enter_object(position);
                self.scan_fields(shape, fields, inner_position, copies);
            }
            Shape::Annotated(Modifier::Constraint(_), inner) => {
                self.scan_constrained(inner, position, copies)
            }
            Shape::Annotated(_, inner) => self.scan_shape(inner, position, copies),
            Shape::Array(item) => {
                self.scan_shape(item, Position { is_in_array: true, ..position }, copies)
            }
            Shape::Optional(inner) if inner.is_nullable() => {
                self.record_diagnostic(
                    position,
                    "can be null in two ways, which JSON cannot distinguish; \
                    use one `Option`, or an enum with a variant for each case",
                );
            }
            Shape::Optional(inner) => self.scan_shape(inner, position, copies),
            Shape::Enum(data) if data.is_string_enum() => {
                self.totals.add_enum(data.unit_count * copies, data.name_char_count * copies);
                self.record_case_collision(data);
            }
            Shape::Enum(data) => self.scan_variants(data, position, copies, false),
            Shape::Integer { bits: 128, .. } => self.record_128_bit_integer(position),
            Shape::Lazy(_) => self.record_lazy_edge(position),
            _ => {}
        }
    }

    /// A newtype with an added constraint is inlined, because it differs from the shared definition.
    const fn scan_constrained(&mut self, shape: &Shape, position: Position, copies: usize) {
        match shape.strip_modifiers() {
            Shape::Named(reference) => {
                self.find_or_insert(reference);
                self.scan_constrained(&reference.get().shape, position, copies);
            }
            Shape::Optional(inner) if !inner.is_nullable() => {
                self.scan_constrained(inner, position, copies)
            }
            other => self.scan_shape(other, position, copies),
        }
    }

    const fn enter_object(&mut self, position: Position) -> Position {
        self.record_depth(position.level + 1, position, None);
        Position { level: position.level + 1, ..position }
    }

    const fn record_case_collision(&mut self, data: &Enum) {
        if data.case_collision.is_some() {
            self.case_collision = data.case_collision;
        }
    }

    const fn scan_property(&mut self, shape: &Shape, position: Position, copies: usize) {
        self.totals.properties += copies;
        if self.count_unions && shape.is_union() {
            self.totals.unions += copies;
        }
        self.scan_shape(shape, position, copies);
    }

    /// Scans the fields that `shape` merges into the object at `position`.
    const fn scan_merged(&mut self, shape: &Shape, position: Position, copies: usize) {
        match shape {
            Shape::Object(fields) => self.scan_fields(shape, fields, position, copies),
            Shape::Annotated(_, inner) => self.scan_merged(inner, position, copies),
            Shape::Named(reference) => {
                self.find_or_insert(reference);
                self.scan_merged(&reference.get().shape, position, copies);
            }
            Shape::Enum(data) => self.scan_variants(data, position, copies, true),
            _ => {}
        }
    }

    const fn scan_fields(
        &mut self,
        object: &Shape,
        fields: &Fields,
        position: Position,
        object_copies: usize,
    ) {
        let copies = if fields.has_flattened {
            object_copies * object.count_flattened_enums().1
        } else {
            object_copies
        };
        self.totals.characters += fields.name_char_count * copies;
        let mut shapes = fields.shapes;
        let mut field = NameRef { packed_strings: fields.packed_strings, index: 0 };
        while let [shape, rest @ ..] = shapes {
            match shape {
                scalar!() | Shape::Array(scalar!()) => self.totals.properties += copies,
                Shape::Optional(scalar!()) => {
                    self.totals.properties += copies;
                    self.totals.unions += copies;
                }
                Shape::Annotated(Modifier::Flatten, part) => {
                    let copies =
                        if part.count_flattened_enums().0 > 0 { object_copies } else { copies };
                    self.scan_merged(
                        part,
                        Position { field, is_buffered: true, ..position },
                        copies,
                    );
                }
                _ => self.scan_property(
                    shape,
                    Position { field, is_in_array: false, ..position },
                    copies,
                ),
            }
            shapes = rest;
            field.index += 1;
        }
    }

    /// Scans an enum that has data. If it is flattened, the caller has already entered its object.
    const fn scan_variants(
        &mut self,
        data: &Enum,
        mut position: Position,
        copies: usize,
        is_flattened: bool,
    ) {
        let (tag_len, content_len) = data.key_char_counts;
        let count = data.variants.len();
        self.totals.characters += (data.name_char_count + tag_len * count) * copies;
        self.record_case_collision(data);
        position.is_buffered |= !matches!(data.tagging, Tagging::External);
        let mut merges_structs = true;
        match data.tagging {
            Tagging::External if is_flattened => self.totals.properties += data.unit_count * copies,
            Tagging::External if data.unit_count > LARGE_ENUM_THRESHOLD => {
                self.totals.characters -= data.name_char_count;
                self.totals.add_enum(data.unit_count, data.name_char_count);
                self.totals.enum_values += data.unit_count * (copies - 1);
            }
            Tagging::External => self.totals.enum_values += data.unit_count * copies,
            Tagging::Untagged => {
                let needs_backtracking = data.has_multiple_untagged_structs();
                self.entries[position.owner as usize].has_backtracking_enum |= needs_backtracking;
                merges_structs = needs_backtracking || is_flattened;
            }
            Tagging::Internal { .. } | Tagging::Adjacent { .. } => {
                self.totals.properties += count * copies;
                self.totals.enum_values += count * copies;
                self.totals.characters += content_len * (count - data.unit_count) * copies;
            }
        }
        let inner_position =
            if is_flattened || !merges_structs { position } else { self.enter_object(position) };
        let mut variants = data.variants;
        while let [variant, rest @ ..] = variants {
            let field = NameRef::from_name(variant.name);
            match (data.tagging, variant.payload) {
                (_, None) => {}
                (Tagging::External | Tagging::Adjacent { .. }, Some(payload)) => {
                    self.scan_property(payload, Position { field, ..inner_position }, copies)
                }
                (_, Some(payload)) if merges_structs && payload.is_struct() => {
                    self.scan_merged(payload, Position { field, ..inner_position }, copies)
                }
                (_, Some(payload)) => {
                    self.scan_shape(payload, Position { field, ..position }, copies)
                }
            }
            variants = rest;
        }
    }
}

/// Returns the length of a name in `$defs`: its letters and digits, and a numeric suffix if
/// `earlier_names` contains the same name.
const fn compute_definition_name_len(name: &str, mut earlier_names: &[&str]) -> usize {
    let mut bytes = name.as_bytes();
    let mut length = 0;
    while let [byte, rest @ ..] = bytes {
        length += matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9') as usize;
        bytes = rest;
    }
    let mut suffix = 1_usize;
    while let [other, rest @ ..] = earlier_names {
        suffix += str_eq(name, other) as usize;
        earlier_names = rest;
    }
    let suffix_len = if suffix > 1 { suffix.ilog10() as usize + 1 } else { 0 };
    suffix_len + if length == 0 { 1 } else { length }
}
