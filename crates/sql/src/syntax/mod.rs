//! Reads Trino's SQL, as far as that can be done without reading another query than Trino does.

mod dialect;
mod prepared;
mod selects;
mod source;
mod tokens;

pub use prepared::bound;
pub use selects::{Select, selects};
pub use source::Source;
use sqlparser::{ast::Statement, parser::Parser};
pub use tokens::{Tokens, read};

/// Athena's limit on a query, which is below Trino's.
pub const MAX_SQL_BYTES: usize = 262_144;
/// A chain of operators is a tree as deep as the chain is long.
const STACK_PER_TOKEN: usize = 2 << 10;

/// Why a statement was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Unread {
    #[error("it is not a plain query in syntax that sparse-index knows")]
    Syntax,
    #[error("it uses a hidden column, such as \"$path\"")]
    HiddenColumn,
    #[error("it is too long or too deeply nested")]
    TooLarge,
}

impl Tokens {
    /// Parses them as one statement, which `look` gets on a stack that is deep enough for its tree.
    pub fn parse<T>(&mut self, look: impl FnOnce(Result<Statement, String>) -> T) -> T {
        let (stack, all) =
            ((self.all.len() + 256) * STACK_PER_TOKEN, std::mem::take(&mut self.all));
        stacker::maybe_grow(stack, stack, || {
            let parsed =
                Parser::new(&dialect::Trino).with_tokens_with_locations(all).parse_statements();
            look(match parsed.map(<[_; 1]>::try_from) {
                Ok(Ok([statement])) => Ok(statement),
                Ok(Err(_)) => Err("give one statement".to_owned()),
                Err(error) => Err(error.to_string()),
            })
        })
    }
}

/// A name as an identifier, whatever it holds.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text as a literal, whatever it holds.
pub fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
