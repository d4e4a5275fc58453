use std::any::TypeId;

use sqlparser::dialect::{Dialect, GenericDialect};

/// Trino's SQL, as far as `sqlparser` reads it. The generic dialect would not do: it nests comments
/// and runs the hints in them, and so sees another query than Trino does.
#[derive(Debug)]
pub(super) struct Trino;

macro_rules! supports {
    ($($feature:ident),*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Trino {
    /// The parser allows some standard syntax, such as `UNNEST`, only to dialects that it knows.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_ascii_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_ascii_alphanumeric() || character == '_'
    }

    fn is_delimited_identifier_start(&self, character: char) -> bool {
        character == '"'
    }

    supports!(
        supports_array_typedef_with_parentheses,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_lambda_functions,
        supports_map_typedef_with_parentheses,
        supports_match_recognize,
        supports_parens_around_table_factor,
        supports_unicode_string_literal,
        supports_window_clause_named_window_reference
    );
}
