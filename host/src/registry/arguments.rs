//! One tool's compiled schemas, which turn what a model sent into the tool's arguments and check its
//! output.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::reading::{self, Arguments};
use crate::admission::{Account, Charge, HEAVY, Held, LIGHT, json, rarely};
use crate::schema::{self, Measure, Schema};
use crate::tool::{Context, Definition, Error, ErrorKind, Output, Problem, text};

/// The maximum length of an output's `status`, in bytes. It should be one word, and is copied wherever a
/// result is sent or stored.
const MAX_STATUS_LENGTH: usize = 64;

pub(super) struct Checks {
    /// The schema of all the arguments, hidden ones included.
    full: Schema,
    hiding: Option<HiddenArguments>,
    output: Option<Schema>,
    /// The memory that these take.
    pub charge: Option<Charge>,
}

/// What the operator has decided about one tool, besides its definition.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Configured {
    /// Hidden arguments, and where their values come from.
    pub arguments: BTreeMap<String, Supply>,
    /// If set, it takes precedence over the registry's rule.
    pub approval: Option<bool>,
    /// Its name without the prefix, if it has one.
    pub own_name: Option<String>,
    /// Whether it is the tool that reads the rest of a capped result. Whoever has any other tool needs it.
    pub is_reader: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Supply {
    /// The context's value if it has one, or else this.
    Value(Option<Value>),
    UserId,
    Claim(String),
}

impl Supply {
    pub fn is_from_user(&self) -> bool {
        !matches!(self, Supply::Value(_))
    }
}

/// Which arguments a model may set, for a tool with a `model_schema`. The others are hidden.
struct HiddenArguments {
    /// The compiled `model_schema`.
    offered: Schema,
    visible: Vec<String>,
    /// Each hidden argument, as it is configured or else with its default.
    hidden: Vec<(String, Supply)>,
    /// The `required` list of the full schema.
    required: Vec<Value>,
}

impl Checks {
    pub fn schemas(Definition { schema, traits, .. }: &Definition) -> impl Iterator<Item = &Value> {
        [schema].into_iter().chain(&traits.model_schema).chain(&traits.output_schema)
    }

    /// The approximate memory that [`Checks::compile`] will take.
    pub fn memory(definition: &Definition) -> usize {
        Checks::schemas(definition).map(Schema::memory).sum()
    }

    pub fn compile(definition: &Definition, configured: &Configured) -> Result<Checks, Problem> {
        let configured = &configured.arguments;
        let invalid = |which: &'static str| {
            move |cause| {
                definition
                    .problem(format_args!("its {which} {cause}"))
                    .with_help("correct it, and build the tool again")
            }
        };
        let full = Schema::compile_for_arguments(&definition.schema).map_err(invalid("schema"))?;
        // With a misspelled name, the model could still choose the argument that was meant.
        let mut from_user = configured.iter().filter(|(_, supply)| supply.is_from_user());
        if let Some((name, _)) = from_user.find(|(name, _)| !full.properties().contains_key(*name)) {
            let cause = format_args!("it has no argument {} to take from the user", text::quoted([name]));
            let help = format!("its arguments are {}", text::quoted(full.properties().keys()));
            return Err(definition.problem(cause).with_help(help));
        }
        let traits = &definition.traits;
        let offered = traits.model_schema.as_ref().map(Schema::compile_for_arguments).transpose();
        let output = traits
            .output_schema
            .as_ref()
            .map(Schema::compile)
            .transpose()
            .map_err(invalid("output_schema"))?;
        let hiding = offered.map_err(invalid("model_schema"))?.map(|offered| {
            let mut visible = offered.properties();
            visible.retain(|name, _| !configured.contains_key(name));
            let mut hidden = Vec::from_iter(configured.clone());
            let others = full
                .properties()
                .into_iter()
                .filter(|(name, _)| !visible.contains_key(name) && !configured.contains_key(name));
            hidden.extend(others.map(|(name, schema)| (name, Supply::Value(schema.get("default").cloned()))));
            let visible = visible.into_iter().map(|(name, _)| name).collect();
            let required = definition.schema["required"].as_array().cloned().unwrap_or_default();
            HiddenArguments { offered, visible, hidden, required }
        });
        Ok(Checks { full, hiding, output, charge: None })
    }

    /// The short cut for most calls, whose arguments are small and valid as they are. If it returns
    /// false, they must be read and given to [`Checks::accept`].
    pub fn accept_small(&self, sent: &mut Value, max_bytes: usize) -> bool {
        self.hiding.is_none()
            && reading::read_small(sent, max_bytes).is_some_and(|measure| {
                self.full.cost(&measure) <= LIGHT && self.full.accept_valid(sent, &measure).unwrap_or(false)
            })
    }

    /// Repairs and validates what a model sent, and adds the hidden arguments.
    pub async fn accept(
        self: &Arc<Self>,
        mut arguments: Arguments,
        context: &Context,
        account: &Account,
    ) -> Result<Held<Value>, Error> {
        if let Some(hiding) = &self.hiding {
            arguments = Box::pin(self.add_hidden(hiding, arguments, context, account)).await?;
        }
        self.validate(|checks| &checks.full, arguments, account).await
    }

    async fn add_hidden(
        self: &Arc<Self>,
        hiding: &HiddenArguments,
        arguments: Arguments,
        context: &Context,
        account: &Account,
    ) -> Result<Arguments, Error> {
        hiding.check_names(&arguments.value)?;
        let offered: Pick = |checks| checks.hiding.as_ref().map_or(&checks.full, |hiding| &hiding.offered);
        let mut value = self.validate(offered, arguments, account).await?;
        hiding.fill(&mut value, context)?;
        let size = value.size();
        let measure = move || Measure::of(&value).map(|measure| Arguments { value, measure });
        account.work(size, measure).await?.map_err(schema::invalid)
    }

    async fn validate(
        self: &Arc<Self>,
        schema: Pick,
        Arguments { mut value, measure }: Arguments,
        account: &Account,
    ) -> Result<Held<Value>, Error> {
        let (checks, cost) = (self.clone(), schema(self).cost(&measure).max(value.size()));
        let validate = move || {
            let is_valid = schema(&checks).accept_valid(&mut value, &measure)?;
            Ok::<_, Error>(((!is_valid).then(|| json::decoded_size(&value)), value))
        };
        let (repaired_size, mut value) = account.work(cost, validate).await??;
        let Some(size) = repaired_size else { return Ok(value) };

        // Listing errors and repairing can cost far more than the value's size suggests.
        value.resize(size + schema(self).errors_memory(&measure)).await?;
        let checks = self.clone();
        let repair = move || {
            schema(&checks).accept(&mut value, measure)?;
            value.set_size(json::size(&value, usize::MAX));
            Ok(value)
        };
        account.work(HEAVY, repair).await?
    }

    /// The arguments without the hidden ones.
    pub fn visible(&self, arguments: &Value) -> Value {
        let fields = arguments.as_object().into_iter().flatten().filter(|(name, _)| !self.is_hidden(name));
        fields.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The hidden arguments without which a call fails, unless its context supplies them.
    pub fn unsupplied(&self, has_users: bool) -> Vec<String> {
        let Some(hiding) = &self.hiding else { return Vec::new() };
        let is_missing = |(name, supply): &&(String, Supply)| match supply {
            Supply::Value(value) => value.is_none() && hiding.requires(name),
            Supply::UserId | Supply::Claim(_) => !has_users,
        };
        hiding.hidden.iter().filter(is_missing).map(|(name, _)| name.clone()).collect()
    }

    pub fn is_hidden(&self, name: &str) -> bool {
        self.hiding.as_ref().is_some_and(|hiding| !hiding.visible.iter().any(|visible| visible == name))
    }

    pub async fn check_output(
        self: &Arc<Self>,
        mut output: Output,
        account: &Account,
    ) -> Result<Output, Error> {
        let is_word = |status: &str| {
            !status.trim().is_empty() && status.len() <= MAX_STATUS_LENGTH && status != "error"
        };
        let failure = if !output.status.as_deref().is_none_or(is_word) {
            invalid_output(format_args!(
                "its status must be a word of at most {MAX_STATUS_LENGTH} bytes, other than \"error\""
            ))
        } else if !output.client_event.as_ref().is_none_or(Value::is_object) {
            invalid_output("its client event is not a JSON object")
        } else if self.output.is_none() {
            return Ok(output);
        } else {
            match rarely(|| self.find_mismatch(&mut output.data, account)).await {
                Ok(None) => return Ok(output),
                // A server's call has had its effects, and nobody here can correct the server.
                Ok(Some(mismatch)) if output.as_sent.result().is_some() => {
                    tracing::info!("a server's result is kept, although {mismatch}");
                    output.as_sent.set_mismatch(mismatch);
                    return Ok(output);
                }
                Ok(Some(mismatch)) => invalid_output(mismatch),
                Err(error) => error,
            }
        };
        Err(failure.with_usage(output.usage))
    }

    /// Returns how `place` strays from the output schema, if it does.
    async fn find_mismatch(
        self: &Arc<Self>,
        place: &mut Option<Value>,
        account: &Account,
    ) -> Result<Option<String>, Error> {
        let Some(data) = place.take() else {
            return Ok(Some("it has an output schema, and returned no data".into()));
        };
        let schema: Pick = |checks| checks.output.as_ref().unwrap_or(&checks.full);
        let size = json::size(&data, LIGHT);
        let light = (size <= LIGHT).then(|| Measure::of(&data).ok()).flatten();
        let cost = light.map_or(HEAVY, |measure| schema(self).cost(&measure));
        // Work that outlasts its call must keep the account, in which the data is counted.
        let (checks, counted) = (self.clone(), account.clone());
        let validate = move || {
            let _counted = counted;
            let measure = light.or_else(|| Measure::of(&data).ok());
            let is_valid =
                measure.is_some_and(|measure| schema(&checks).is_valid(&data, &measure).unwrap_or(false));
            (is_valid, measure.unwrap_or_default(), data)
        };
        let (is_valid, measure, mut data) = account.work(cost, validate).await?;
        let mut cause = None;
        if !is_valid {
            let (checks, mut errors) = (self.clone(), account.memory());
            errors.resize(schema(self).errors_memory(&measure)).await?;
            let explain = move || {
                let _errors = errors;
                (schema(&checks).check(&data).err(), data)
            };
            (cause, data) = account.work(HEAVY, explain).await?;
        }
        *place = Some(data);
        Ok(cause
            .map(|cause| format!("its data does not match its output schema: {}", text::printable(&cause))))
    }
}

/// Selects one of the schemas, in a way that can be sent to another thread.
type Pick = fn(&Checks) -> &Schema;

fn invalid_output(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOutput, cause)
}

impl HiddenArguments {
    /// Refuses an argument that the model may not set.
    fn check_names(&self, arguments: &Value) -> Result<(), Error> {
        let sent = arguments.as_object().into_iter().flat_map(Map::keys);
        let forbidden: Vec<_> = sent.filter(|name| !self.visible.contains(name)).take(20).collect();
        if forbidden.is_empty() {
            return Ok(());
        }
        Err(schema::invalid(format_args!(
            "the top level: takes no property named {}",
            text::quoted(forbidden)
        )))
    }

    fn requires(&self, name: &str) -> bool {
        self.required.iter().any(|required| required == name)
    }

    fn fill(&self, arguments: &mut Value, context: &Context) -> Result<(), Error> {
        let user = || context.user().ok_or_else(|| Error::needs_user("it takes an argument from its user"));
        for (name, supply) in &self.hidden {
            // What comes from the user has no fallback, which could stand for somebody else.
            arguments[name] = match supply {
                Supply::UserId => user()?.id().into(),
                Supply::Claim(path) => user()?.claim(path).cloned().ok_or_else(|| {
                    let cause =
                        format_args!("it needs the claim {}, which this user lacks", text::quoted([path]));
                    Error::new(ErrorKind::NotAllowed, cause)
                })?,
                Supply::Value(fallback) => match context.argument(name).or(fallback.as_ref()) {
                    Some(value) => value.clone(),
                    None if !self.requires(name) => continue,
                    // The validator would only say that it is missing, and a model would then try to send it.
                    None => {
                        return Err(schema::invalid(format_args!(
                            "{} is hidden from the model, and the host gave no value for it",
                            text::quoted([name])
                        )));
                    }
                },
            };
        }
        Ok(())
    }
}
