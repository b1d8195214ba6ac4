//! Patterns as nondeterministic automata with no empty moves. All of them share one numbering of states.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;
use regex_syntax::hir::Look;

use super::super::budget::{Bounded, Budget};
use super::characters::{Ascii, Kind, Label, Places, Wide};
use crate::policy::Pattern;
use crate::policy::pattern::{Case, Expr};

pub type StateId = u32;

pub struct Edge {
    pub label: Label,
    /// Where in a text the edge may be taken.
    pub places: Places,
    pub to: StateId,
}

pub struct State {
    edges: Range<u32>,
    accepts: Places,
    /// Whether it accepts whatever follows.
    pub universal: bool,
    /// The fewest characters to acceptance, or `u32::MAX`.
    pub distance: u32,
}

#[derive(Default)]
pub struct Automata {
    states: Vec<State>,
    edges: Vec<Edge>,
    starts: HashMap<Pattern, (StateId, bool)>,
}

impl Automata {
    pub fn state(&self, id: StateId) -> &State {
        &self.states[id as usize]
    }

    pub fn edges(&self, id: StateId) -> &[Edge] {
        let Range { start, end } = self.state(id).edges;
        &self.edges[start as usize..end as usize]
    }

    /// The states after `text`, and the kind of its last character.
    pub fn run(&self, mut states: Vec<StateId>, mut previous: Kind, text: &str) -> (Vec<StateId>, Kind) {
        for c in text.chars() {
            let edges = states.iter().flat_map(|state| self.edges(*state));
            states = edges
                .filter(|edge| edge.label.contains(c) && edge.places.has(previous, Kind::of(c)))
                .map(|edge| edge.to)
                .collect();
            states.sort_unstable();
            states.dedup();
            previous = Kind::of(c);
        }
        (states, previous)
    }

    /// Whether the text may end after `rest`.
    pub fn accepts(&self, state: StateId, previous: Kind, rest: &str) -> bool {
        if rest.is_empty() {
            return self.state(state).accepts.has(previous, Kind::Edge);
        }
        let (states, previous) = self.run(vec![state], previous, rest);
        states.into_iter().any(|state| self.accepts(state, previous, ""))
    }

    /// The pattern's first state, and whether it has assertions such as `\b`.
    pub fn start(&mut self, pattern: &Pattern, budget: &mut Budget) -> Bounded<(StateId, bool)> {
        if let Some(known) = self.starts.get(pattern) {
            return Ok(*known);
        }
        budget.spend(10 * pattern.expr().size())?;
        let mut builder = AutomatonBuilder { nodes: vec![Node::Accept] };
        let entry = builder.add(pattern.expr(), 0);
        let (first_state, first_edge) = (self.states.len(), self.edges.len());
        if let Err(stopped) = self.add_states(&builder, entry, budget) {
            self.states.truncate(first_state);
            self.edges.truncate(first_edge);
            return Err(stopped);
        }
        self.measure(first_state as StateId);
        let start = (first_state as StateId, builder.nodes.iter().any(|node| matches!(node, Node::Assert(..))));
        self.starts.insert(pattern.clone(), start);
        Ok(start)
    }

    /// Adds one state for `entry` and for each node that follows a character.
    fn add_states(&mut self, builder: &AutomatonBuilder, entry: usize, budget: &mut Budget) -> Bounded<()> {
        let first = self.states.len();
        let (mut entries, mut numbers) = (vec![entry], vec![None; builder.nodes.len()]);
        numbers[entry] = Some(first as StateId);
        let (mut reached, mut order) = (vec![Places::default(); builder.nodes.len()], Vec::new());
        while let Some(&node) = entries.get(self.states.len() - first) {
            builder.close(node, &mut reached, &mut order);
            budget.spend(20 * order.len())?;
            let (start, mut accepts) = (self.edges.len() as u32, Places::default());
            for node in order.drain(..) {
                let places = std::mem::take(&mut reached[node]);
                match &builder.nodes[node] {
                    Node::Accept => accepts = places,
                    Node::Read(label, next) => {
                        let to = *numbers[*next].get_or_insert_with(|| {
                            entries.push(*next);
                            (first + entries.len() - 1) as StateId
                        });
                        self.edges.push(Edge { label: label.clone(), places, to });
                    }
                    Node::Fork(..) | Node::Assert(..) => {}
                }
            }
            self.states.push(State {
                edges: start..self.edges.len() as u32,
                accepts,
                universal: false,
                distance: u32::MAX,
            });
        }
        Ok(())
    }

    /// Fills in `distance` and `universal` for the states from `first` on.
    fn measure(&mut self, first: StateId) {
        let ids = first..self.states.len() as StateId;
        let mut arrivals: Vec<(StateId, StateId)> =
            ids.clone().flat_map(|id| self.edges(id).iter().map(move |edge| (edge.to, id))).collect();
        arrivals.sort_unstable();
        let mut queue: VecDeque<StateId> = ids.filter(|id| self.state(*id).accepts != Places::default()).collect();
        let loops = |edge: &Edge| {
            edge.places == Places::ALL && edge.label.ascii == Ascii::MAX && matches!(edge.label.wide, Wide::All)
        };
        for &id in &queue {
            let universal =
                self.state(id).accepts == Places::ALL && self.edges(id).iter().any(|edge| edge.to == id && loops(edge));
            (self.states[id as usize].distance, self.states[id as usize].universal) = (0, universal);
        }
        while let Some(id) = queue.pop_front() {
            let from_here = &arrivals[arrivals.partition_point(|(to, _)| *to < id)..];
            for (_, from) in from_here.iter().take_while(|(to, _)| *to == id) {
                if self.state(*from).distance == u32::MAX {
                    self.states[*from as usize].distance = self.state(id).distance + 1;
                    queue.push_back(*from);
                }
            }
        }
    }
}

/// Thompson's construction, from which the empty moves are then removed.
struct AutomatonBuilder {
    nodes: Vec<Node>,
}

enum Node {
    Accept,
    Read(Label, usize),
    Fork(usize, usize),
    Assert(Places, usize),
}

impl AutomatonBuilder {
    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The node that reads `expr` and goes on to `next`.
    fn add(&mut self, expr: &Expr, next: usize) -> usize {
        match expr {
            Expr::Text(text, case) => {
                let label = if *case == Case::Exact { Label::of_char } else { Label::caseless };
                text.chars().rev().fold(next, |next, c| self.push(Node::Read(label(c), next)))
            }
            Expr::One(class) => self.push(Node::Read(Label::of(class), next)),
            Expr::Many(class) => self.star(next, |builder, again| builder.push(Node::Read(Label::of(class), again))),
            Expr::Look(look) => self.push(Node::Assert(Places::of(Look::from_repr(*look)), next)),
            Expr::Sequence(parts) => parts.iter().rev().fold(next, |next, part| self.add(part, next)),
            Expr::Either(choices) => {
                let nowhere = self.push(Node::Assert(Places::default(), next));
                let Some((last, others)) = choices.split_last() else { return nowhere };
                self.nodes.pop();
                let last = self.add(last, next);
                others.iter().rev().fold(last, |later, choice| {
                    let this = self.add(choice, next);
                    self.push(Node::Fork(this, later))
                })
            }
            Expr::Repeat(inner, min, max) => {
                let tail = match max {
                    None => self.star(next, |builder, again| builder.add(inner, again)),
                    Some(max) => (*min..*max).fold(next, |later, _| {
                        let once = self.add(inner, later);
                        self.push(Node::Fork(next, once))
                    }),
                };
                (0..*min).fold(tail, |next, _| self.add(inner, next))
            }
        }
    }

    fn star(&mut self, next: usize, body: impl FnOnce(&mut Self, usize) -> usize) -> usize {
        let fork = self.push(Node::Accept);
        let body = body(self, fork);
        self.nodes[fork] = Node::Fork(next, body);
        fork
    }

    /// Lists in `order` what `from` reaches without reading, and in `reached` at which places it does.
    fn close(&self, from: usize, reached: &mut [Places], order: &mut Vec<usize>) {
        let mut stack = smallvec::SmallVec::<[_; 8]>::from_iter([(from, Places::ALL)]);
        while let Some((node, places)) = stack.pop() {
            if places.0 & !reached[node].0 == 0 {
                continue;
            }
            if reached[node] == Places::default() {
                order.push(node);
            }
            reached[node].0 |= places.0;
            match &self.nodes[node] {
                Node::Fork(first, second) => stack.extend([(*second, places), (*first, places)]),
                Node::Assert(allowed, next) => stack.push((*next, Places(places.0 & allowed.0))),
                Node::Accept | Node::Read(..) => {}
            }
        }
    }
}
