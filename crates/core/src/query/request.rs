use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Attribution, Condition, Dates, Every, Funnel, Op, Properties, QueryError, Question, Retention,
    Start, Step, Within,
    fields::{Days, Name, Names, StepFields},
    limits::{
        MAX_LISTED_EVENTS, MAX_LISTED_USERS, MAX_REQUEST_BYTES, MAX_STEPS, MAX_UP_TO, MAX_WINDOWS,
    },
    question::{Model, Ties},
};
use crate::{DEFAULT_TENANT, Day};

/// How long a list is, unless a request says otherwise.
pub const DEFAULT_LIMIT: usize = 100;
const DEFAULT_UP_TO: usize = 10;

/// One question about one tenant.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "Fields")]
pub struct Request {
    /// What to compute.
    pub question: Question,
    /// `None` stands for [`DEFAULT_TENANT`], where the index has it.
    pub tenant: Option<String>,
    /// Each window gets a result.
    pub dates: Dates,
    /// Which users count.
    pub condition: Condition,
    /// Which events it sees.
    pub properties: Properties,
    /// The property whose values each get a group.
    pub by: Option<String>,
    /// The most entries in any list.
    pub limit: usize,
    /// Whether streamed events count, where the index has them.
    pub live: bool,
    /// Whether the response also has its results as a table.
    pub table: bool,
    /// Fails the request if another generation is active.
    pub generation: Option<String>,
    /// Echoed in the response.
    pub id: Option<Box<RawValue>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Fields {
    /// In a batch; `count` by default.
    op: Option<Op>,
    /// May be left out if the index was built with --no-tenant.
    tenant: Option<Name>,
    /// Window lengths. 1 is the last day alone.
    days: Option<Days>,
    /// The first day of the window, in place of `days`.
    from: Option<Day>,
    /// The same as `from`.
    since: Option<Day>,
    /// The last day of the window. By default, and at the latest, the index's last day.
    through: Option<Day>,
    /// Gives a result for each period of the window. Weeks begin on Monday.
    every: Option<Every>,
    /// With `every`: each result covers so many days, up to its period's last.
    #[schemars(range(min = 1))]
    rolling: Option<u16>,
    /// Users did at least one of these. An empty list matches no one.
    #[schemars(length(max = MAX_LISTED_EVENTS))]
    any: Option<Vec<Name>>,
    /// Users did all of these.
    #[schemars(length(max = MAX_LISTED_EVENTS))]
    all: Option<Vec<Name>>,
    /// Users did none of these.
    #[schemars(length(max = MAX_LISTED_EVENTS))]
    none: Option<Vec<Name>>,
    /// Any other filter.
    #[schemars(with = "Option<Condition>")]
    r#where: Option<Box<RawValue>>,
    /// The request sees only such events.
    properties: Option<Properties>,
    /// A property. Each result then has a group for each of its values.
    by: Option<String>,
    /// The most groups, sets, next events, values or ids to list.
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: Option<usize>,
    /// For `funnel`. Other events may come between them.
    #[schemars(with = "Option<Vec<StepFields>>", length(max = MAX_STEPS))]
    steps: Option<Vec<Step>>,
    /// For `funnel`, from the first step; for `attribution`, from the touch.
    within: Option<Within>,
    /// For `funnel`: later steps get `median_seconds`.
    timing: Option<bool>,
    /// For `funnel`: with `none`, each step is strictly later than the one before.
    ties: Option<Ties>,
    /// For `next` and `values`: events in a row.
    #[schemars(length(max = MAX_STEPS))]
    prefix: Option<Vec<Name>>,
    /// For `next`: the prefix must begin the path.
    #[schemars(extend("default" = false))]
    from_start: Option<bool>,
    /// For `match`: a regular pattern of event names, such as `^plan search{2,} .* success`.
    pattern: Option<String>,
    /// For `frequency` and `values`: the events that count. By default, all.
    of: Option<Names>,
    /// For `frequency`: the highest `at_least` to list.
    #[schemars(range(min = 1, max = MAX_UP_TO), extend("default" = DEFAULT_UP_TO))]
    up_to: Option<usize>,
    /// For `retention`: what puts a user in a period's cohort. By default, any event.
    start: Option<Names>,
    /// For `retention`: what counts as coming back. By default, any event.
    r#return: Option<Names>,
    /// For `retention`: only users with no earlier `start` in the horizon.
    first_time: Option<bool>,
    /// For `attribution`: the event to explain.
    conversion: Option<Name>,
    /// For `attribution`: the events that can get the credit.
    touch: Option<Names>,
    /// For `attribution`: which touch gets it.
    model: Option<Model>,
    /// For `users`: the `next_after` of the page before.
    after: Option<Name>,
    /// For `properties`: the one whose values to list.
    name: Option<String>,
    /// `false` leaves streamed events out.
    live: Option<bool>,
    /// `true` adds the results as flat rows, as CSV has them.
    table: Option<bool>,
    /// Fails the request if another generation is active.
    generation: Option<String>,
    /// Echoed in the response.
    id: Option<Box<RawValue>>,
}

impl Fields {
    /// Refuses those that are another op's.
    fn check(&self, op: Op) -> Result<(), QueryError> {
        let (name, taken) = op.fields();
        macro_rules! check {
            ($($field:ident)*) => {$(
                if self.$field.is_some() {
                    let field = stringify!($field).trim_start_matches("r#");
                    if !taken.contains(&field) {
                        let taken = taken.join("`, `");
                        return Err(QueryError::Invalid(format!(
                            "besides dates and filters, `{name}` takes `{taken}`, but not `{field}`"
                        )));
                    }
                }
            )*};
        }
        check!(every rolling by limit steps within timing ties prefix from_start pattern of up_to
               start r#return first_time conversion touch model after name);
        let has_a_list = matches!(op, Op::Sets | Op::Next | Op::Users | Op::Properties);
        if self.limit.is_some() && self.by.is_none() && !has_a_list {
            return Err(QueryError::Invalid(format!("`{name}` takes `limit` only with `by`")));
        }
        Ok(())
    }

    fn question(&mut self, op: Op) -> Result<Question, QueryError> {
        let listed = |it: &mut Option<Names>| it.take().map(|it| names(it.into())).transpose();
        let prefix = self.prefix.take().map(|it| names(in_a_row(it)?)).transpose()?;
        Ok(match op {
            Op::Count => Question::Count,
            Op::Events => Question::Events,
            Op::Sets => Question::Sets,
            Op::Funnel => Question::Funnel(self.funnel()?),
            Op::Next => {
                let from_start = self.from_start.unwrap_or(false);
                Question::Next { prefix: prefix.unwrap_or_default(), from_start }
            }
            Op::Match => {
                let pattern = self.pattern.as_deref().unwrap_or("").parse();
                Question::Match(Arc::new(pattern.map_err(QueryError::invalid)?))
            }
            Op::Values => Question::Values { prefix, of: listed(&mut self.of)? },
            Op::Frequency => match self.up_to.unwrap_or(DEFAULT_UP_TO) {
                up_to @ 1..=MAX_UP_TO => Question::Frequency { of: listed(&mut self.of)?, up_to },
                _ => return Err(QueryError::Invalid(format!("`up_to` is from 1 to {MAX_UP_TO}"))),
            },
            Op::Retention if self.every.is_none() => {
                return Err(QueryError::invalid("give `every`: \"day\", \"week\" or \"month\""));
            }
            Op::Retention => Question::Retention(Retention {
                start: listed(&mut self.start)?,
                r#return: listed(&mut self.r#return)?,
                first_time: self.first_time.unwrap_or(false),
            }),
            Op::Attribution => {
                let both = self.conversion.take().zip(listed(&mut self.touch)?);
                let (Name(conversion), touch) = both.ok_or_else(|| {
                    QueryError::invalid(
                        "give `conversion`, such as \"Purchase\", and `touch`, such as [\"Click\"]",
                    )
                })?;
                let (within, model) = (self.within, self.model.unwrap_or_default());
                Question::Attribution(Attribution { conversion, touch, within, model })
            }
            Op::Users if !(1..=MAX_LISTED_USERS).contains(&self.limit.unwrap_or(1)) => {
                return Err(QueryError::Invalid(format!(
                    "`limit` is from 1 to {MAX_LISTED_USERS}; `after` gives the next page"
                )));
            }
            Op::Users => Question::Users { after: self.after.take().map(|Name(id)| id) },
            Op::Properties => Question::Properties,
        })
    }

    fn funnel(&mut self) -> Result<Funnel, QueryError> {
        let steps = in_a_row(self.steps.take().unwrap_or_default())?;
        let problem = match steps.first() {
            None => "give `steps`, such as [\"View\", \"Purchase\"]",
            Some(Step { within: Some(_), .. }) => {
                "a step's `within` is from the step before, so the first cannot have one"
            }
            Some(_) => {
                let (timing, ties) = (self.timing.unwrap_or(false), self.ties.unwrap_or_default());
                return Ok(Funnel { steps, within: self.within, timing, ties });
            }
        };
        Err(QueryError::invalid(problem))
    }

    fn dates(&mut self, op: Op, unsaid: Option<Start>) -> Result<Dates, QueryError> {
        let is_optional =
            self.through.is_some() || op == Op::Properties || (op == Op::Users && unsaid.is_some());
        let start = match (self.days.take(), self.from, self.since) {
            (Some(Days(days)), None, None)
                if days.len() > 1 && (self.every.is_some() || op == Op::Users) =>
            {
                return Err(QueryError::invalid(
                    "with `every` or for `users`, `days` is one number",
                ));
            }
            (Some(Days(days)), None, None) => {
                QueryError::at_most(days.len(), MAX_WINDOWS, "the number of windows")?;
                (!days.is_empty()).then_some(Start::Days(days))
            }
            (None, Some(from), None) | (None, None, Some(from)) => Some(Start::From(from)),
            (None, None, None) if is_optional => Some(Start::Horizon),
            (None, None, None) => unsaid,
            _ => None,
        };
        let start = start.ok_or_else(|| {
            QueryError::invalid(
                "give either `days`, such as 30 or [7, 30], or `from`, such as \"2026-06-01\"",
            )
        })?;
        if self.rolling.is_some_and(|days| days == 0 || self.every.is_none()) {
            return Err(QueryError::invalid(
                "`rolling` is a number of days from 1, and needs `every`",
            ));
        }
        Ok(Dates { start, through: self.through, every: self.every, rolling: self.rolling })
    }
}

impl Request {
    /// Reads a JSON request. `route` is the operation that its URL names, if any.
    pub fn parse(json: &[u8], route: Option<Op>) -> Result<Request, QueryError> {
        Request::parse_or(json, route, None)
    }

    /// The same, with the windows to take if it gives none.
    pub fn parse_or(
        json: &[u8],
        route: Option<Op>,
        unsaid: Option<Start>,
    ) -> Result<Request, QueryError> {
        QueryError::at_most(json.len(), MAX_REQUEST_BYTES, "the request's size in bytes")?;
        let mut fields: Fields = parse_object(json)?;
        let op = match (route, fields.op) {
            (Some(route), Some(op)) if route != op => {
                return Err(QueryError::invalid("`op` differs from the route; leave it out"));
            }
            (route, op) => route.or(op).unwrap_or_default(),
        };
        fields.check(op)?;
        let (question, dates) = (fields.question(op)?, fields.dates(op, unsaid)?);
        let condition = Condition::from_filters(
            fields.any.map(names).transpose()?,
            names(fields.all.unwrap_or_default())?,
            names(fields.none.unwrap_or_default())?,
            fields.r#where.map(|json| Condition::parse_where(json.get())).transpose()?,
        );
        Ok(Request {
            question,
            tenant: fields.tenant.map(|Name(tenant)| tenant),
            dates,
            condition,
            properties: fields.properties.unwrap_or_default(),
            by: fields.by.or(fields.name),
            limit: fields.limit.unwrap_or(DEFAULT_LIMIT),
            live: fields.live.unwrap_or(true),
            table: fields.table.unwrap_or(false),
            generation: fields.generation,
            id: fields.id.map(on_one_line),
        })
    }

    /// The `id` of a request that [`Request::parse`] refused, if it has a readable one.
    pub fn id_of(json: &[u8]) -> Option<Box<RawValue>> {
        #[derive(Deserialize)]
        struct Identified {
            id: Option<Box<RawValue>>,
        }
        parse_object::<Identified>(json).ok()?.id.map(on_one_line)
    }

    /// The tenant that is asked about.
    pub fn tenant(&self) -> &str {
        self.tenant.as_deref().unwrap_or(DEFAULT_TENANT)
    }

    /// Whether it sees all events from some day to `last_day`, which a summary can answer.
    pub(crate) fn sees_all_until(&self, last_day: Day) -> bool {
        self.dates.all_end_on(last_day)
            && self.properties.is_any()
            && self.by.is_none()
            && !self.condition.any_term(&|term| term.has_own_events())
    }
}

/// Like `serde_json::from_slice`, which would also take an array of the fields' values.
pub fn parse_object<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, QueryError> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(QueryError::invalid("a request is a JSON object, such as {\"days\": 30}"));
    }
    serde_json::from_slice(json).map_err(QueryError::invalid)
}

/// Line breaks can only be white space in JSON, and would split a line of output.
fn on_one_line(id: Box<RawValue>) -> Box<RawValue> {
    if !id.get().contains(['\n', '\r']) {
        return id;
    }
    RawValue::from_string(id.get().replace(['\n', '\r'], " ")).unwrap_or(id)
}

fn names(list: Vec<Name>) -> Result<Vec<String>, QueryError> {
    QueryError::at_most(list.len(), MAX_LISTED_EVENTS, "the length of an event list")?;
    Ok(list.into_iter().map(|Name(name)| name).collect())
}

fn in_a_row<T>(list: Vec<T>) -> Result<Vec<T>, QueryError> {
    match list.len() {
        ..=MAX_STEPS => Ok(list),
        _ => Err(QueryError::Invalid(format!("give at most {MAX_STEPS} events in a row"))),
    }
}
