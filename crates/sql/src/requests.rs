//! The requests that answer a plan.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use sparse_index_core::{
    Day,
    input_columns::Attribute,
    manifest::Summary,
    query::{Figures, QueryError, Response},
};

use crate::{Filter, Plan, plan::Key};

/// No group may be left out.
const NO_LIMIT: u32 = u32::MAX;

/// The values that some attributes have. A request lists the values that it wants, so a condition
/// such as `<> 'a'` must first learn which there are.
#[derive(Default)]
pub struct Domains(BTreeMap<Attribute, BTreeSet<String>>);

impl Domains {
    /// Takes a response to one of [`Plan::surveys`].
    pub fn add(&mut self, attribute: Attribute, response: &Response<'_>) {
        let known = self.0.entry(attribute).or_default();
        for result in &response.results {
            match &result.figures {
                Figures::Events { events } => {
                    known.extend(events.iter().map(|it| it.event.to_owned()))
                }
                Figures::PropertyValues { values, .. } => {
                    known.extend(values.iter().filter_map(|it| it.value).map(str::to_owned))
                }
                _ => {}
            }
        }
    }
}

impl Plan {
    /// The rows of each count.
    pub fn counts(&self) -> &[Filter] {
        &self.counts
    }

    /// The requests to ask before those of a count, for its tenants, and what each is about.
    pub fn surveys(
        &self,
        count: &Filter,
        summary: &Summary,
    ) -> Result<Vec<(Attribute, Value)>, QueryError> {
        let Some(days) = self.days(count, summary)? else { return Ok(Vec::new()) };
        let survey = |&attribute: &Attribute| {
            let asked = match attribute {
                _ if count.listed(attribute).is_some() => return None,
                Attribute::Event if !self.keys.contains(&Key::Value(attribute)) => {
                    json!({"op": "events"})
                }
                Attribute::Property(at) => {
                    json!({"op": "properties", "name": property(summary, at), "limit": NO_LIMIT})
                }
                _ => return None,
            };
            Some((attribute, joined(asked, days.clone())))
        };
        Ok(count.tests.keys().filter_map(survey).collect())
    }

    /// The request of a count, less its tenant, unless it can have no rows. `summary` ends on the
    /// last day that has any.
    pub fn request(
        &self,
        count: &Filter,
        summary: &Summary,
        domains: &Domains,
    ) -> Result<Option<Value>, QueryError> {
        let Some(mut request) = self.days(count, summary)? else { return Ok(None) };
        for key in &self.keys {
            match *key {
                Key::Period(every) => request["every"] = json!(every),
                Key::Value(Attribute::Event) => request["op"] = "events".into(),
                Key::Value(Attribute::Property(at)) => {
                    request =
                        joined(request, json!({"by": property(summary, at), "limit": NO_LIMIT}))
                }
                Key::Value(_) => {}
            }
        }
        for &attribute in count.tests.keys() {
            let known = domains.0.get(&attribute).into_iter().flatten().map(|it| &**it);
            let passing = || {
                count.listed(attribute).unwrap_or_else(|| {
                    known.clone().filter(|&it| count.passes(attribute, Some(it))).collect()
                })
            };
            match attribute {
                Attribute::Event if !self.keys.contains(&Key::Value(attribute)) => {
                    request["any"] = passing().into()
                }
                Attribute::Property(at) => {
                    let null = count.passes(attribute, None).then_some(Value::Null);
                    request["properties"][property(summary, at)] =
                        passing().into_iter().map(Value::from).chain(null).collect();
                }
                _ => {}
            }
        }
        Ok(Some(request))
    }

    fn days(&self, count: &Filter, summary: &Summary) -> Result<Option<Value>, QueryError> {
        // A window may begin before the horizon, if no row that the build read did.
        let has_all = self.columns.earliest.is_some_and(|day| day >= summary.first_day());
        let from = count.window.from.max(if has_all { summary.first_day() } else { Day(i32::MIN) });
        if from > count.window.through.min(summary.as_of) {
            return Ok(None);
        }
        if from < summary.first_day() {
            return Err(QueryError::PastHorizon {
                horizon_days: summary.horizon_days,
                first_day: summary.first_day(),
            });
        }
        let through = Some(count.window.through).filter(|&day| day < summary.as_of);
        Ok(Some(joined(
            json!({ "from": from }),
            through.map_or(json!({}), |day| json!({ "through": day })),
        )))
    }
}

fn property(summary: &Summary, at: u8) -> &str {
    summary.timelines.as_ref().and_then(|it| it.properties.get(usize::from(at))).map_or("", |it| it)
}

fn joined(mut fields: Value, more: Value) -> Value {
    more.as_object().into_iter().flatten().for_each(|(name, value)| fields[name] = value.clone());
    fields
}
