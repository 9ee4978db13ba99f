//! The runs' calls by operation, and where each value stood.

use std::collections::{HashMap, HashSet};

use onrecord_guard::words::{self, Class};
use serde_json::Value;

use super::exchange::Exchange;
use super::fields::Field;
use super::names;
use super::routes::Routes;

/// A place in [`Trace::calls`]. Within a run, a smaller one is earlier.
pub(super) type At = usize;
pub(super) type SlotId = usize;

#[derive(Default)]
pub(super) struct Trace {
    pub(super) calls: Vec<Exchange>,
    pub(super) operations: Vec<Operation>,
    pub(super) slots: Vec<Slot>,
    /// The definitions of the tools that read, also of those that no run called.
    pub(super) read_tools: Vec<Value>,
    /// For each run, where each value stood, in order.
    places: HashMap<usize, HashMap<String, Vec<(At, SlotId)>>>,
}

/// A tool, or a method with a route.
#[derive(Default)]
pub(super) struct Operation {
    pub(super) method: Option<String>,
    pub(super) name: String,
    /// The selector and value of an input such as `action`, each value of which is an operation of its own.
    pub(super) choice: Option<(String, String)>,
    pub(super) is_read: bool,
    /// Those that succeeded.
    pub(super) calls: Vec<At>,
    pub(super) failures: Vec<At>,
    pub(super) inputs: Vec<SlotId>,
    pub(super) outputs: Vec<SlotId>,
}

/// One argument, path capture or field of an answer, in all of an operation's calls.
pub(super) struct Slot {
    pub(super) operation: usize,
    pub(super) is_input: bool,
    /// As it first stood there.
    pub(super) field: Field,
    /// In the calls that succeeded, in order.
    pub(super) values: Vec<(At, String)>,
}

impl Trace {
    pub(super) fn new(mut calls: Vec<Exchange>, read_tools: Vec<Value>) -> Self {
        let inputs = calls.iter().flat_map(|call| &call.inputs).map(|field| field.value().to_owned());
        let sent: HashSet<_> = inputs.chain(calls.iter().flat_map(Exchange::segments)).collect();
        calls.iter_mut().filter(|call| call.succeeded()).for_each(|call| call.read_prose(&sent));
        let routes = Routes::of(&calls);
        let mut trace = Self { read_tools, ..Self::default() };
        let (mut operations, mut slots) = (HashMap::new(), HashMap::new());
        for mut call in calls {
            // In a policy, `*` in a tool's name stands for any text.
            let tool = Some(call.name.clone()).filter(|name| !name.contains('*'));
            let Some(name) = (if call.method.is_some() { routes.apply(&mut call) } else { tool }) else {
                continue;
            };
            let (method, is_read) = (call.method.clone(), call.is_read);
            let choice = call.choice().map(|field| (field.selector.clone(), field.text.clone()));
            let identity = (method.clone(), name.clone(), choice.clone(), is_read);
            let operation = *operations.entry(identity).or_insert_with(|| {
                trace.operations.push(Operation { method, name, choice, is_read, ..Operation::default() });
                trace.operations.len() - 1
            });
            trace.add(call, operation, &mut slots);
        }
        trace
    }

    fn add(&mut self, call: Exchange, index: usize, slots: &mut HashMap<(usize, String), SlotId>) {
        let (at, operation) = (self.calls.len(), &mut self.operations[index]);
        if call.succeeded() { &mut operation.calls } else { &mut operation.failures }.push(at);
        let inputs = call.inputs.iter().map(|field| (true, field));
        for (is_input, field) in inputs.chain(call.outputs.iter().map(|field| (false, field))) {
            let slot = *slots.entry((index, field.selector.clone())).or_insert_with(|| {
                if is_input { &mut operation.inputs } else { &mut operation.outputs }.push(self.slots.len());
                self.slots.push(Slot {
                    operation: index,
                    is_input,
                    field: field.clone(),
                    values: Vec::new(),
                });
                self.slots.len() - 1
            });
            self.places
                .entry(call.run)
                .or_default()
                .entry(field.value().into())
                .or_default()
                .push((at, slot));
            if call.succeeded() {
                self.slots[slot].values.push((at, field.value().into()));
            }
        }
        self.calls.push(call);
    }

    /// Everywhere that the value stood in the run of the call `at`, also in calls that failed.
    pub(super) fn places(&self, at: At, value: &str) -> &[(At, SlotId)] {
        self.places.get(&self.calls[at].run).and_then(|run| run.get(value)).map_or(&[], Vec::as_slice)
    }

    /// Where the value was first written or shown. To ask for it is neither, unless a list of things then has it.
    pub(super) fn origin(&self, at: At, value: &str) -> Option<(At, SlotId)> {
        self.places(at, value).iter().copied().find(|(at, slot)| {
            let (call, selector) = (&self.calls[*at], &self.slots[*slot].field.selector);
            let is_listed = selector.starts_with("result") && selector.contains("[*].");
            call.succeeded() && (!call.is_read || is_listed || !call.sends(value))
        })
    }

    pub(super) fn operation(&self, slot: SlotId) -> &Operation {
        &self.operations[self.slots[slot].operation]
    }

    pub(super) fn is_write(&self, slot: SlotId) -> bool {
        !self.operation(slot).is_read
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().filter(|operation| operation.is_read && !operation.calls.is_empty())
    }

    /// Whether it is a key in a path that goes on to something else.
    pub(super) fn is_inner_capture(&self, id: SlotId) -> bool {
        let slot = &self.slots[id];
        slot.is_path() && self.operation(id).last_capture() != Some(&slot.field.name)
    }

    /// The route up to where it captures the slot.
    pub(super) fn route_to(&self, id: SlotId) -> Option<&str> {
        let (slot, route) = (&self.slots[id], &self.operation(id).name);
        let start = ["}", "...}"].iter().find_map(|end| route.find(&format!("{{{}{end}", slot.field.name)));
        start.filter(|_| slot.is_path()).map(|start| &route[..start])
    }

    /// The names of the answer's fields that always agree with a slot.
    pub(super) fn echoes(&self, id: SlotId) -> impl Iterator<Item = &str> {
        let outputs = self.operation(id).outputs.iter().map(|output| &self.slots[*output]);
        outputs.filter(move |output| output.values == self.slots[id].values).map(|output| &*output.field.name)
    }

    pub(super) fn says_created(&self, operation: &Operation) -> bool {
        // Some servers answer 201 to any change.
        operation.method.as_deref() != Some("PATCH")
            && operation.calls.iter().any(|at| self.calls[*at].status == Some(201))
    }

    pub(super) fn seems_to_create(&self, operation: &Operation) -> bool {
        self.says_created(operation) || operation.says(Class::Create) || operation.says(Class::Add)
    }

    /// What the things are called whose keys the slot holds.
    pub(super) fn noun(&self, slot: SlotId) -> Option<String> {
        let Slot { field, .. } = &self.slots[slot];
        let own = match self.route_to(slot) {
            Some(route) => {
                route.rsplit('/').nth(1).filter(|word| !word.starts_with('{')).and_then(names::noun)
            }
            None => names::owner(&field.name).filter(|_| words::is_key(&field.name)),
        };
        own.or_else(|| self.operation(slot).noun())
    }
}

impl Operation {
    /// Its name, or the words of its route from the last to the first.
    fn words(&self) -> impl Iterator<Item = &str> {
        self.name.rsplit('/').filter(|word| !word.is_empty() && !word.starts_with('{'))
    }

    pub(super) fn says(&self, class: Class) -> bool {
        let last = self.name.rsplit(['/', '}']).next().unwrap_or("");
        let method = self.method.as_deref().filter(|method| *method != "POST");
        let verbs = [self.choice.as_ref().map_or(last, |(_, choice)| choice), method.unwrap_or("")];
        verbs.iter().any(|verbs| words::any(class, &words::split(verbs)))
    }

    pub(super) fn noun(&self) -> Option<String> {
        self.words().find_map(names::noun)
    }

    /// Whether it is a request to a plural with no verb, where only a status or a listing tells what is new.
    pub(super) fn is_collection(&self) -> bool {
        let last = self.words().next().and_then(|word| words::split(word).pop());
        self.method.is_some() && last.is_some_and(|last| words::is_plural(&last)) && !self.says(Class::Create)
    }

    /// The name of what its route captures at the very end.
    pub(super) fn last_capture(&self) -> Option<&str> {
        let (name, _ending) = self.name.rsplit('/').next()?.strip_prefix('{')?.split_once('}')?;
        Some(name.trim_end_matches('.'))
    }

    /// As a rule or a recipe names it.
    pub(super) fn matcher(&self) -> (&'static str, String) {
        match &self.method {
            Some(method) => ("request", format!("{method} {}", self.name)),
            None => ("tool", self.name.clone()),
        }
    }
}

impl Slot {
    pub(super) fn in_call(&self, at: At) -> impl Iterator<Item = &str> {
        let start = self.values.partition_point(|(call, _)| *call < at);
        self.values[start..].iter().take_while(move |(call, _)| *call == at).map(|(_, value)| &**value)
    }

    pub(super) fn is_in(&self, at: At) -> bool {
        self.in_call(at).next().is_some()
    }

    pub(super) fn is_path(&self) -> bool {
        self.field.selector.starts_with("path.")
    }

    pub(super) fn seems_key(&self) -> bool {
        self.is_path() || words::is_key(&self.field.name)
    }

    pub(super) fn seems_name(&self) -> bool {
        self.seems_key() || names::is_name(&self.field.name)
    }

    pub(super) fn distinct(&self) -> usize {
        self.values.iter().map(|(_, value)| value).collect::<HashSet<_>>().len()
    }
}
