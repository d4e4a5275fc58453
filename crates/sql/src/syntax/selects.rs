//! The parts of a query that may be queries by themselves.

use std::{collections::BTreeSet, ops::Range};

use sqlparser::{ast::Statement, keywords::Keyword, tokenizer::Token};

use super::{
    read,
    tokens::{Piece, pieces},
};

/// A `SELECT` that is all of its statement, or all that is between two brackets.
#[derive(Debug, PartialEq, Eq)]
pub struct Select {
    /// Where it is.
    pub bytes: Range<usize>,
    /// Whether it has brackets around it.
    pub is_nested: bool,
    /// The parts of the first name after its `FROM`, in lower case. No `WITH` defines it.
    pub table: Vec<String>,
}

/// Those of a query that count something, the inner ones first. Any other statement has none: a
/// view, for one, must not be given today's rows in place of its query.
pub fn selects(sql: &str) -> Vec<Select> {
    let Some(all) = pieces(sql) else { return Vec::new() };
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for (at, piece) in all.iter().enumerate() {
        match piece.token {
            Token::LParen => open.push(at + 1),
            Token::RParen => {
                found.extend(open.pop().and_then(|start| select(&all[start..at], true)))
            }
            _ => {}
        }
    }
    found.extend(select(&all, false));

    let may_define = |three: &[Piece]| {
        let after = if three[1].is(Keyword::AS) { &three[2] } else { &three[1] };
        three[0].name().filter(|_| after.token == Token::LParen)
    };
    let defined = BTreeSet::from_iter(all.windows(3).filter_map(may_define));
    found.retain(|it| !matches!(&it.table[..], [name] if defined.contains(name)));
    let is_a_query =
        || read(sql).is_ok_and(|mut it| it.parse(|it| matches!(it, Ok(Statement::Query(_)))));
    let begins_as_one =
        |it: &Piece| it.is(Keyword::SELECT) || it.is(Keyword::WITH) || it.token == Token::LParen;
    if !found.is_empty() && begins_as_one(&all[0]) && is_a_query() { found } else { Vec::new() }
}

fn select(pieces: &[Piece], is_nested: bool) -> Option<Select> {
    let (first, last) = (pieces.first().filter(|it| it.is(Keyword::SELECT))?, pieces.last()?);
    let counts = |it: &Piece| {
        it.is(Keyword::DISTINCT) || it.name().is_some_and(|it| it == "approx_distinct")
    };
    pieces.iter().find(|it| counts(it))?;
    let from = pieces.iter().position(|it| it.is(Keyword::FROM))?;
    let mut table = Vec::new();
    for two in pieces[from + 1..].chunks(2) {
        table.push(two[0].name()?);
        if two.get(1).is_none_or(|it| it.token != Token::Period) {
            break;
        }
    }
    Some(Select { bytes: first.bytes.start..last.bytes.end, is_nested, table })
}
