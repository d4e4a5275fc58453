//! Turns a pattern of event names into one of bytes, each of which stands for a name.

use std::fmt::Write;

use super::{InvalidPattern, MAX_NAMES, Spell};

const OPERATORS: [char; 8] = ['(', ')', '|', '*', '+', '?', '^', '$'];
const BRACKETS: [char; 5] = ['[', ']', '{', '}', '"'];

/// A point just before one of these, or just after one of those, looks like any event.
const AFTER_ANY: [char; 7] = ['*', '+', '?', '{', '(', '[', '"'];
const BEFORE_ANY: [char; 7] = ['*', '+', '?', '}', ')', ']', '"'];

/// The regular expression, and the name of each of its bytes.
pub(super) fn translate(
    pattern: &str,
    spell: Spell,
) -> Result<(String, Vec<String>), InvalidPattern> {
    let (regex, names, joined_points) = Default::default();
    let mut translator = Translator { pattern, rest: pattern, spell, regex, names, joined_points };
    let mut depth = 0usize;
    while let Some(next) = translator.peek() {
        match next {
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or(malformed("a ) has no ("))?,
            _ => {}
        }
        match next {
            '[' => translator.class()?,
            '{' => translator.count()?,
            '?' => translator.optional()?,
            '(' => translator.replace(next, "(?:"),
            _ if OPERATORS.contains(&next) => translator.replace(next, &next.to_string()),
            _ => translator.event()?,
        }
    }
    if let Some(&(name, _)) = translator.joined_points.first() {
        let (name, mut respelled) = (name.to_owned(), pattern.to_owned());
        translator.joined_points.iter().rev().for_each(|&(_, at)| respelled.insert(at, ' '));
        return Err(InvalidPattern::JoinedPoint { name, respelled });
    }
    match translator.regex.is_empty() {
        true => Err(malformed("it is empty")),
        false => Ok((translator.regex, translator.names)),
    }
}

fn malformed(problem: &str) -> InvalidPattern {
    InvalidPattern::Malformed(problem.to_owned())
}

struct Translator<'a> {
    pattern: &'a str,
    rest: &'a str,
    spell: Spell,
    regex: String,
    names: Vec<String>,
    /// Each name whose point may mean any event, and where a space would then belong.
    joined_points: Vec<(&'a str, usize)>,
}

impl<'a> Translator<'a> {
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn replace(&mut self, next: char, with: &str) {
        self.rest = &self.rest[next.len_utf8()..];
        self.regex += with;
    }

    fn class(&mut self) -> Result<(), InvalidPattern> {
        self.replace('[', "[");
        if self.peek() == Some('^') {
            self.replace('^', "^");
        }
        if self.peek() == Some(']') {
            return Err(malformed("[] has no event in it"));
        }
        while self.peek().ok_or(malformed("a [ has no ]"))? != ']' {
            self.name()?;
        }
        self.replace(']', "]");
        Ok(())
    }

    fn count(&mut self) -> Result<(), InvalidPattern> {
        let (count, rest) = self.rest[1..].split_once('}').ok_or(malformed("a { has no }"))?;
        let count = Vec::from_iter(count.split(',').map(str::trim)).join(",");
        if !count.bytes().all(|byte| byte.is_ascii_digit() || byte == b',') {
            return Err(malformed("a count is {2}, {2,} or {2,5}"));
        }
        self.regex += &format!("{{{count}}}");
        self.rest = rest;
        Ok(())
    }

    /// After a repeat, the docs make `?` optional and regular expressions make it lazy. The two
    /// agree only if the repeat may already be empty.
    fn optional(&mut self) -> Result<(), InvalidPattern> {
        let repeat = match self.regex.chars().last() {
            Some('+') => Some("+"),
            Some('}') => self.regex.rfind('{').map(|start| &self.regex[start..]),
            _ => None,
        };
        let may_be_empty =
            |repeat: &str| repeat.split(['{', ',', '}']).nth(1).map(str::parse) == Some(Ok(0u32));
        if let Some(repeat) = repeat.filter(|repeat| !may_be_empty(repeat)) {
            return Err(InvalidPattern::LazyOrOptional(repeat.to_owned()));
        }
        self.replace('?', "?");
        Ok(())
    }

    /// A point is any event only by itself, as names such as `page.view` are common.
    fn event(&mut self) -> Result<(), InvalidPattern> {
        let (word, start) = (self.word(), self.pattern.len() - self.rest.len());
        if word == "." {
            self.replace('.', ".");
            return Ok(());
        }
        let follows_repeat = self.pattern[..start].ends_with(['*', '+', '?', '}']);
        if follows_repeat && !self.joined_points.is_empty() {
            self.joined_points.push((word, start));
        }
        let last = start + word.len().saturating_sub(1);
        if word.starts_with('.') && self.pattern[..start].ends_with(BEFORE_ANY) {
            self.joined_points.push((word, start + 1));
        }
        if word.ends_with('.') && self.rest[word.len()..].starts_with(AFTER_ANY) {
            self.joined_points.push((word, last));
        }
        self.name()
    }

    fn name(&mut self) -> Result<(), InvalidPattern> {
        let (name, length) = match self.word() {
            "" if self.rest.starts_with('"') => {
                let mut texts = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
                let name = texts.next().and_then(Result::ok);
                (name.ok_or(malformed("a quoted name is not a JSON string"))?, texts.byte_offset())
            }
            "" | "." => {
                let next: String = self.rest.chars().take(1).collect();
                return Err(malformed(&format!("{next} stands where an event's name should")));
            }
            word => (word.to_owned(), word.len()),
        };
        self.rest = &self.rest[length..];
        let name = (self.spell)(&name).into_owned();
        let known = self.names.iter().position(|known| *known == name);
        let symbol = known.unwrap_or(self.names.len());
        self.names.extend(known.is_none().then_some(name));
        let _ = write!(self.regex, r"\x{symbol:02x}");
        if self.names.len() > MAX_NAMES { Err(InvalidPattern::TooManyNames) } else { Ok(()) }
    }

    fn word(&self) -> &'a str {
        let ends = |c: char| c.is_whitespace() || OPERATORS.contains(&c) || BRACKETS.contains(&c);
        self.rest.split(ends).next().unwrap_or("")
    }
}
