//! Conditional writes, and telling a lost race from a failure.

use aws_sdk_dynamodb::{
    Client,
    error::BuildError,
    operation::{put_item::PutItemError, transact_write_items::TransactWriteItemsError},
    types::{CancellationReason, Put, ReturnValuesOnConditionCheckFailure, TransactWriteItem},
};
use sparse_index_store::{Commit, Write};

use super::item::{self, VERSION};
use crate::{
    attributes::{self, PK, number},
    batch::throttling,
};

/// The reasons for a cancellation that another try may not meet. The SDK retries none of them.
const PASSING_REASONS: [&str; 5] = [
    "None",
    "ConditionalCheckFailed",
    "TransactionConflict",
    "ThrottlingError",
    "ProvisionedThroughputExceeded",
];

pub(super) fn conditional_put(
    table: &str,
    write: Write,
    expires: Option<u64>,
) -> Result<Put, BuildError> {
    let put = (Put::builder().table_name(table).set_item(Some(item::encode(write.item, expires))))
        .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
    let put = match write.replaces {
        None => put
            .condition_expression("attribute_not_exists(#key)")
            .expression_attribute_names("#key", PK),
        Some(version) => put
            .condition_expression("#version = :version")
            .expression_attribute_names("#version", VERSION)
            .expression_attribute_values(":version", number(version)),
    };
    put.build()
}

/// Costs half of what a transaction of one write would.
pub(super) async fn put_one(dynamodb: &Client, put: Put) -> Result<Commit, String> {
    let call = (dynamodb.put_item().table_name(put.table_name).set_item(Some(put.item)))
        .set_condition_expression(put.condition_expression)
        .set_expression_attribute_names(put.expression_attribute_names)
        .set_expression_attribute_values(put.expression_attribute_values)
        .set_return_values_on_condition_check_failure(put.return_values_on_condition_check_failure);
    let Err(error) = call.send().await else { return Ok(Commit::Stored) };
    match error.as_service_error() {
        Some(PutItemError::ConditionalCheckFailedException(failed)) => lost_to(failed.item.clone()),
        Some(PutItemError::TransactionConflictException(_)) => lost_to(None),
        _ => throttling(error).and_then(|_| lost_to(None)),
    }
}

/// The SDK's retries share a token, so one that follows a lost reply reports the first's success.
pub(super) async fn put_all(dynamodb: &Client, puts: Vec<Put>) -> Result<Commit, String> {
    let actions = puts.into_iter().map(|put| TransactWriteItem::builder().put(put).build());
    let call = dynamodb.transact_write_items().set_transact_items(Some(actions.collect()));
    let Err(error) = call.send().await else { return Ok(Commit::Stored) };
    match error.as_service_error() {
        Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
            cancellation(cancelled.cancellation_reasons())
        }
        _ => throttling(error).and_then(|_| lost_to(None)),
    }
}

fn cancellation(reasons: &[CancellationReason]) -> Result<Commit, String> {
    for reason in reasons {
        if let Some(code) = reason.code().filter(|code| !PASSING_REASONS.contains(code)) {
            return Err(format!("{code}: {}", reason.message().unwrap_or_default()));
        }
    }
    lost_to(reasons.iter().filter_map(|reason| reason.item.clone()))
}

fn lost_to(current: impl IntoIterator<Item = attributes::Item>) -> Result<Commit, String> {
    Ok(Commit::Lost { current: current.into_iter().map(item::decode).collect::<Result<_, _>>()? })
}
