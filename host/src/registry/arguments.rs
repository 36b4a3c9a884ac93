//! One tool's compiled schemas, which turn what a model sent into the tool's arguments and check its
//! output.

use serde_json::{Map, Value};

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
}

/// Which arguments a model may set, for a tool with a `model_schema`. The others are hidden.
struct HiddenArguments {
    /// The compiled `model_schema`.
    offered: Schema,
    visible: Vec<String>,
    /// Each hidden argument, with its configured value or else its default.
    hidden: Vec<(String, Option<Value>)>,
    /// The `required` list of the full schema.
    required: Vec<Value>,
}

impl Checks {
    pub fn compile(definition: &Definition, configured: &Map<String, Value>) -> Result<Checks, Problem> {
        let invalid = |which: &'static str| {
            move |cause| {
                definition
                    .problem(format_args!("its {which} {cause}"))
                    .with_help("correct it, and build the tool again")
            }
        };
        let full = Schema::compile_for_arguments(&definition.schema).map_err(invalid("schema"))?;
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
            let mut hidden: Vec<_> =
                configured.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect();
            let others = full
                .properties()
                .into_iter()
                .filter(|(name, _)| !visible.contains_key(name) && !configured.contains_key(name));
            hidden.extend(others.map(|(name, schema)| (name, schema.get("default").cloned())));
            let visible = visible.into_iter().map(|(name, _)| name).collect();
            let required = definition.schema["required"].as_array().cloned().unwrap_or_default();
            HiddenArguments { offered, visible, hidden, required }
        });
        Ok(Checks { full, hiding, output })
    }

    /// Parses, repairs and validates what a model sent, and adds the hidden arguments.
    pub fn accept(&self, sent: Value, context: &Context, max_bytes: usize) -> Result<Value, Error> {
        let too_large = || Err(Error::too_large("the arguments", max_bytes));
        if sent.as_str().is_some_and(|json| json.len() > max_bytes) {
            return too_large();
        }
        let mut arguments = schema::parse_arguments(sent).map_err(schema::invalid)?;
        let mut measure = Measure::of(&arguments).map_err(schema::invalid)?;
        if measure.bytes > max_bytes {
            return too_large();
        }
        if let Some(hiding) = &self.hiding {
            hiding.validate_and_fill(&mut arguments, measure, context)?;
            measure = Measure::of(&arguments).map_err(schema::invalid)?;
        }
        self.full.accept(&mut arguments, measure).map(|()| arguments)
    }

    /// The arguments without the hidden ones.
    pub fn visible(&self, arguments: &Value) -> Value {
        let fields = arguments.as_object().into_iter().flatten().filter(|(name, _)| !self.is_hidden(name));
        fields.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    pub fn is_hidden(&self, name: &str) -> bool {
        self.hiding.as_ref().is_some_and(|hiding| !hiding.visible.iter().any(|visible| visible == name))
    }

    pub fn check_output(&self, output: &Output) -> Result<(), Error> {
        let is_word = |status: &str| {
            !status.trim().is_empty() && status.len() <= MAX_STATUS_LENGTH && status != "error"
        };
        let cause = match (&self.output, &output.data) {
            _ if !output.status.as_deref().is_none_or(is_word) => {
                format!(
                    "its status must be a word of at most {MAX_STATUS_LENGTH} bytes, other than \"error\""
                )
            }
            _ if !output.client_event.as_ref().is_none_or(Value::is_object) => {
                "its client event is not a JSON object".to_owned()
            }
            (None, _) => return Ok(()),
            (Some(_), None) => "it has an output schema, and returned no data".to_owned(),
            (Some(schema), Some(data)) => match schema.check(data) {
                Ok(()) => return Ok(()),
                Err(paths) => {
                    format!("its data does not match its output schema: {}", text::printable(&paths))
                }
            },
        };
        Err(Error::new(ErrorKind::InvalidOutput, cause).with_usage(output.usage))
    }
}

impl HiddenArguments {
    /// Validates what the model sent against the `model_schema`, then adds the hidden arguments.
    fn validate_and_fill(
        &self,
        arguments: &mut Value,
        measure: Measure,
        context: &Context,
    ) -> Result<(), Error> {
        let sent = arguments.as_object().into_iter().flat_map(Map::keys);
        let forbidden: Vec<_> = sent.filter(|name| !self.visible.contains(name)).take(20).collect();
        if !forbidden.is_empty() {
            return Err(schema::invalid(format_args!(
                "the top level: takes no property named {}",
                text::quoted(forbidden)
            )));
        }
        self.offered.accept(arguments, measure)?;
        for (name, fallback) in &self.hidden {
            if let Some(value) = context.argument(name).or(fallback.as_ref()) {
                arguments[name] = value.clone();
            } else if self.required.iter().any(|required| required == name) {
                // The validator would only say that it is missing, and a model would then try to send it.
                return Err(schema::invalid(format_args!(
                    "{} is hidden from the model, and the host gave no value for it",
                    text::quoted([name])
                )));
            }
        }
        Ok(())
    }
}
