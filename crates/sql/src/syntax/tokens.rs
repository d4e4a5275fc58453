//! What can be told before parsing.

use std::ops::Range;

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace},
};

use super::{MAX_SQL_BYTES, Source, Unread, dialect::Trino};

const MAX_TOKENS: usize = 100_000;
/// The parser goes back over nested brackets, so its time grows quickly with their depth.
const MAX_DEPTH: usize = 16;

/// The tokens of a statement that is safe to parse.
pub struct Tokens {
    pub(crate) all: Vec<TokenWithSpan>,
    /// The names that stand between two dots, as the table does in `schema.table.column`.
    pub inner_qualifiers: Vec<(String, Location)>,
}

/// Splits a statement, or refuses it quickly.
pub fn read(sql: &str) -> Result<Tokens, Unread> {
    if sql.len() > MAX_SQL_BYTES {
        return Err(Unread::TooLarge);
    }
    let all = Tokenizer::new(&Trino, sql).tokenize_with_location().map_err(|_| Unread::Syntax)?;
    let (mut words, mut unclosed) = (Vec::new(), Vec::new());
    for token in &all {
        match &token.token {
            // Trino ends a comment at a carriage return, and the parser does not.
            Token::Whitespace(Whitespace::SingleLineComment { comment, .. })
                if comment.trim_end().contains('\r') =>
            {
                return Err(Unread::Syntax);
            }
            Token::Whitespace(_) => continue,
            Token::Word(word) if word.value.starts_with('$') => {
                return Err(Unread::HiddenColumn);
            }
            Token::LParen => unclosed.push(Token::RParen),
            Token::LBracket => unclosed.push(Token::RBracket),
            end @ (Token::RParen | Token::RBracket) => _ = unclosed.pop_if(|it| it == end),
            _ => {}
        }
        words.push(token);
        if words.len() > MAX_TOKENS || unclosed.len() > MAX_DEPTH {
            return Err(Unread::TooLarge);
        }
    }
    if words.iter().enumerate().any(|(at, word)| may_be_misread(word, &words[at + 1..])) {
        return Err(Unread::Syntax);
    }
    let inner_qualifiers = words.windows(3).filter_map(|three| {
        match [&three[0].token, &three[1].token, &three[2].token] {
            [Token::Period, Token::Word(name), Token::Period] => {
                Some((name.value.to_lowercase(), three[1].span.start))
            }
            _ => None,
        }
    });
    Ok(Tokens { inner_qualifiers: inner_qualifiers.collect(), all })
}

/// A token that is neither space nor a comment, and where it is.
pub(super) struct Piece {
    pub token: Token,
    pub bytes: Range<usize>,
}

impl Piece {
    pub fn is(&self, keyword: Keyword) -> bool {
        matches!(&self.token, Token::Word(word) if word.keyword == keyword)
    }

    /// In lower case.
    pub fn name(&self) -> Option<String> {
        if let Token::Word(word) = &self.token { Some(word.value.to_lowercase()) } else { None }
    }
}

/// Those of a statement that can be [read].
pub(super) fn pieces(sql: &str) -> Option<Vec<Piece>> {
    let (all, source) = (read(sql).ok()?.all, Source::new(sql));
    let all = all.into_iter().filter(|it| !matches!(it.token, Token::Whitespace(_)));
    all.map(|it| Some(Piece { bytes: source.range(it.span)?, token: it.token })).collect()
}

fn may_be_misread(token: &TokenWithSpan, after: &[&TokenWithSpan]) -> bool {
    let Token::Word(word) = &token.token else { return false };
    match word.keyword {
        // `TABLE name` reads a relation where the analysis does not look.
        Keyword::TABLE => true,
        // Trino lets these be names, but the parser swallows what follows, such as `RIGHT` or `OR`.
        Keyword::GLOBAL | Keyword::SAMPLE | Keyword::TABLESAMPLE => true,
        Keyword::INTERVAL => {
            let mut after = after.iter().take(2).map(|it| &it.token);
            let amount = after.find(|it| !matches!(it, Token::Plus | Token::Minus));
            !matches!(amount, Some(Token::SingleQuotedString(_)))
        }
        _ => false,
    }
}
