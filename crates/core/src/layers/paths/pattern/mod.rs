//! Regular patterns over event names, as deterministic automata. `docs/journeys.md` has the syntax.

mod syntax;

use std::{borrow::Cow, str::FromStr};

use foldhash::HashMap;
use regex_automata::{
    Anchored, MatchKind,
    dfa::{Automaton, StartKind, dense},
    nfa::thompson,
    util::start,
};

use crate::{
    manifest::Summary,
    query::{Budget, QueryError},
    similar,
};

/// What compiling one takes of a budget.
const STEPS_TO_COMPILE: usize = 500_000;
const MAX_BYTES: usize = 16 << 10;
/// One more symbol stands for every other event, and all must fit in a byte.
const MAX_NAMES: usize = 200;
const MAX_NESTING: u32 = 50;
/// Of each form of the automaton, which also bounds the time to make it.
const MAX_AUTOMATON_BYTES: usize = 256 << 10;

type Spell = fn(&str) -> Cow<'_, str>;

/// A compiled pattern. Like `grep`, it may match any part of a path unless it is anchored.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// A name's symbol is its position.
    names: Vec<String>,
    /// For each state, the next one after each symbol.
    steps: Vec<u32>,
    outlooks: Vec<Outlook>,
}

/// What a state says about a path that ends there, and about those that go on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outlook {
    pub matches_now: bool,
    pub may_match: bool,
    pub may_fail: bool,
}

/// Why text is not a [`Pattern`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum InvalidPattern {
    #[error(
        "the pattern is malformed: {0}. It is event names with spaces between them, in double \
         quotes if they have spaces or signs, such as ^[^pay]* (cart | \"wish list\"){{2,}} .* pay"
    )]
    Malformed(String),
    #[error(
        "in the pattern, a point joins the name {name:?} to a sign. For any event, set the point \
         apart: {respelled}. If the point is part of the name, put the name in double quotes. A \
         name has no wildcards; list events as [a b]"
    )]
    JoinedPoint { name: String, respelled: String },
    #[error(
        "in the pattern, ? follows {0}, which can be read in two ways. To make the repeat optional, \
         write (event{0})?. For a lazy repeat, leave the ? out: it matches the same users"
    )]
    LazyOrOptional(String),
    #[error("the pattern has more than {MAX_NAMES} distinct names; use [^…] for the others")]
    TooManyNames,
    #[error(
        "the pattern is too large; shorten it, lower its counts, or anchor it with ^, as a count \
         after an open start takes many states"
    )]
    TooLarge,
}

impl Pattern {
    pub(crate) const START: u32 = 0;

    /// The events that it names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub(crate) fn other_symbol(&self) -> u8 {
        self.names.len() as u8
    }

    #[inline]
    pub(crate) fn step(&self, state: u32, symbol: u8) -> u32 {
        self.steps[state as usize * (self.names.len() + 1) + usize::from(symbol)]
    }

    #[inline]
    pub(crate) fn outlook(&self, state: u32) -> Outlook {
        self.outlooks[state as usize]
    }
}

impl FromStr for Pattern {
    type Err = InvalidPattern;

    fn from_str(text: &str) -> Result<Pattern, InvalidPattern> {
        Pattern::new(text, |name| name.into())
    }
}

impl Pattern {
    /// The same, with each name as a generation stores it. Two may so become one.
    pub(crate) fn as_stored(
        &self,
        summary: &Summary,
        work: &Budget,
    ) -> Result<Cow<'_, Pattern>, QueryError> {
        if !summary.merges_similar_names {
            return Ok(Cow::Borrowed(self));
        }
        work.spend(STEPS_TO_COMPILE)?;
        Pattern::new(&self.text, similar::name).map(Cow::Owned).map_err(QueryError::invalid)
    }

    fn new(text: &str, spell: Spell) -> Result<Pattern, InvalidPattern> {
        if text.len() > MAX_BYTES {
            return Err(InvalidPattern::TooLarge);
        }
        let (regex, names) = syntax::translate(text, spell)?;
        let dfa = compile(&regex)?;
        let start = dfa.start_state(&start::Config::new().anchored(Anchored::Yes));
        let mut states = vec![start.map_err(|_| InvalidPattern::TooLarge)?];
        let mut numbers: HashMap<_, _> = states.iter().copied().zip(0..).collect();
        let (mut steps, mut matches) = (Vec::new(), Vec::new());
        while let Some(&state) = states.get(matches.len()) {
            matches.push(dfa.is_match_state(dfa.next_eoi_state(state)));
            for next in (0..=names.len() as u8).map(|symbol| dfa.next_state(state, symbol)) {
                steps.push(*numbers.entry(next).or_insert_with(|| {
                    states.push(next);
                    states.len() as u32 - 1
                }));
            }
        }
        let [may_match, may_fail] = [true, false].map(|end| may_end(&steps, &matches, end));
        let outlooks = matches.into_iter().zip(may_match).zip(may_fail);
        let outlooks = outlooks.map(|((matches_now, may_match), may_fail)| Outlook {
            matches_now,
            may_match,
            may_fail,
        });
        Ok(Pattern { text: text.to_owned(), names, steps, outlooks: outlooks.collect() })
    }
}

/// An automaton that accepts the whole paths of which some part matches.
fn compile(regex: &str) -> Result<dense::DFA<Vec<u32>>, InvalidPattern> {
    let mut parser = regex_syntax::ParserBuilder::new();
    parser.unicode(false).utf8(false).dot_matches_new_line(true).nest_limit(MAX_NESTING);
    let parsed = parser.build().parse(&format!(".*(?:{regex}).*$")).map_err(|error| {
        InvalidPattern::Malformed(match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            _ => "it cannot be read".to_owned(),
        })
    })?;
    let limit = Some(MAX_AUTOMATON_BYTES);
    let captures = thompson::WhichCaptures::None;
    let config = thompson::Config::new().utf8(false).which_captures(captures).nfa_size_limit(limit);
    let nfa = thompson::Compiler::new().configure(config).build_from_hir(&parsed);
    let config = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored);
    dense::Builder::new()
        .configure(config.accelerate(false).dfa_size_limit(limit).determinize_size_limit(limit))
        .build_from_nfa(&nfa.map_err(|_| InvalidPattern::TooLarge)?)
        .map_err(|_| InvalidPattern::TooLarge)
}

/// For each state, whether one or more steps can lead to one whose `matches` is `end`.
fn may_end(steps: &[u32], matches: &[bool], end: bool) -> Vec<bool> {
    let mut sources = vec![Vec::new(); matches.len()];
    for (state, targets) in steps.chunks(steps.len() / matches.len()).enumerate() {
        targets.iter().for_each(|&target| sources[target as usize].push(state));
    }
    let mut leads_there = vec![false; matches.len()];
    let mut found: Vec<_> = (0..matches.len()).filter(|&state| matches[state] == end).collect();
    while let Some(state) = found.pop() {
        for &source in &sources[state] {
            if !std::mem::replace(&mut leads_there[source], true) {
                found.push(source);
            }
        }
    }
    leads_there
}
