//! The query that an `EXECUTE` runs.

use sqlparser::{keywords::Keyword, tokenizer::Token};

use super::{
    MAX_SQL_BYTES,
    tokens::{Piece, pieces},
};

/// `sql` with its parameters written in, if it is an `EXECUTE` of nothing but literals. `prepared`
/// gives the text of the statement with a name.
pub fn bound(sql: &str, prepared: impl FnOnce(&str) -> Option<String>) -> Option<String> {
    let all = pieces(sql)?;
    let (template, rest) = match &all[..] {
        [execute, ..] if !execute.is(Keyword::EXECUTE) => return None,
        [_, immediate, Piece { token: Token::SingleQuotedString(text), .. }, rest @ ..]
            if immediate.is(Keyword::IMMEDIATE) =>
        {
            (text.clone(), rest)
        }
        [_, Piece { token: Token::Word(name), .. }, rest @ ..] => (prepared(&name.value)?, rest),
        _ => return None,
    };
    let mut values = match rest {
        [] => Vec::new(),
        [using, values @ ..] if using.is(Keyword::USING) => values
            .split(|it| it.token == Token::Comma)
            .map(|it| literal(sql, it))
            .collect::<Option<_>>()?,
        _ => return None,
    }
    .into_iter();

    let (mut whole, mut copied) = (String::new(), 0);
    let (mut is_past_a_by, mut may_be_a_place) = (false, false);
    for piece in pieces(&template)? {
        if matches!(&piece.token, Token::Placeholder(it) if it == "?") {
            // Written into `ORDER BY`, a constant would become a column's position.
            let value = values.next().filter(|it| !may_be_a_place || it.contains('\''))?;
            whole += &format!("{} {value} ", &template[copied..piece.bytes.start]);
            copied = piece.bytes.end;
        }
        is_past_a_by |= piece.is(Keyword::BY);
        may_be_a_place = is_past_a_by
            && (piece.is(Keyword::BY) || matches!(piece.token, Token::Comma | Token::LParen));
    }
    whole += &template[copied..];
    (values.next().is_none() && whole.len() <= MAX_SQL_BYTES).then_some(whole)
}

/// The text of a value that means the same wherever it is written.
fn literal<'a>(sql: &'a str, value: &[Piece]) -> Option<&'a str> {
    const TYPES: [Keyword; 4] =
        [Keyword::DATE, Keyword::TIMESTAMP, Keyword::BIGINT, Keyword::INTEGER];
    let (last, before) = value.split_last()?;
    let is_literal = match (before, &last.token) {
        ([], Token::SingleQuotedString(_) | Token::Number(..)) => true,
        ([sign], Token::Number(..)) => sign.token == Token::Minus,
        ([kind], Token::SingleQuotedString(_)) => TYPES.into_iter().any(|it| kind.is(it)),
        _ => false,
    };
    is_literal.then(|| &sql[value[0].bytes.start..last.bytes.end])
}
