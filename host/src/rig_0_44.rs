//! A bridge to the rig framework, version 0.44, in both directions.
//!
//! [`Registry::register`] accepts any rig `Tool`, `PortableTool` or `DynamicTool` directly. To give such
//! a tool a `ToolContext`, add one with [`Context::with_value`].
//!
//! Give a rig agent a snapshot of a registry's [`tools`], or a [`Server`] that follows its changes:
//!
//! ```
//! use rig_agent::{Agent, AgentBuilder};
//! use rig_core::{DynModel, operation::Completion};
//! use toolcrib::{Context, Registry};
//!
//! fn assistant(model: DynModel<Completion>, registry: &Registry) -> Agent {
//!     AgentBuilder::new(model).dynamic_tools(toolcrib::rig_0_44::tools(registry, &Context::new("chat-7"))).build()
//! }
//! ```

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rig_agent::tool::server::{ToolServer, ToolServerHandle};
use rig_core::message::{DocumentSourceKind, Image, ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_core::tool::{
    DynamicTool, ErasedTool, ManagedToolSink, ToolContext, ToolErrorKind, ToolExecutionError, ToolOutput,
};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::admission::{Account, Held};
use crate::formats::media::{Media, Room};
use crate::formats::{Portable, portable};
use crate::registry::{AnyTool, Execute, Executed, IntoTool, Registry, ToolResult};
use crate::tool::{Attachment, BoxFuture, Context, Definition, Error, ErrorKind, Output, Problem};

/// The registry as the context's user sees it.
fn for_caller(registry: &Registry, context: &Context) -> Registry {
    context.user().map_or_else(|| registry.clone(), |user| registry.for_user(user.clone()))
}

/// The tools that `registry` currently lists, for `AgentBuilder::dynamic_tools`. Each call runs in
/// `context` and goes through the live registry, with its repair, observers and approval.
pub fn tools(registry: &Registry, context: &Context) -> Vec<DynamicTool> {
    let registry = &for_caller(registry, context);
    let declarations = Portable::default().tools(registry);
    for problem in &declarations.left_out {
        tracing::warn!("{problem:#}");
    }
    let export = |tool: &Value| {
        let name = ToolName::new(tool["name"].as_str()?).ok()?;
        let (registry, context, declared) = (registry.clone(), context.clone(), name.to_string());
        let description = tool["description"].as_str().unwrap_or_default();
        Some(DynamicTool::new_with_context(
            name,
            description,
            tool["parameters"].clone(),
            move |rig_context, arguments| {
                let call = portable::call(&registry, &declared, arguments);
                let registry = registry.clone();
                let context = if rig_context.is_empty() {
                    context.clone()
                } else {
                    context.clone().with_value(rig_context.for_dispatch())
                };
                Box::pin(async move { to_rig(&registry.dispatch(call, &context).await) })
            },
        ))
    };
    declarations.tools.as_array().into_iter().flatten().filter_map(export).collect()
}

/// A rig tool server that gains and loses tools as a registry does, until this is dropped.
///
/// ```
/// use rig_agent::{Agent, AgentBuilder};
/// use rig_core::{DynModel, operation::Completion};
/// use toolcrib::rig_0_44::Server;
///
/// fn assistant(model: DynModel<Completion>, server: &Server) -> Agent {
///     AgentBuilder::new(model).tool_server_handle(server.handle()).build()
/// }
/// ```
#[must_use = "once it is dropped, the agent's list of tools stops changing"]
pub struct Server {
    handle: ToolServerHandle,
    _follower: AbortOnDropHandle<()>,
}

impl Server {
    /// Starts to follow `registry` on the current Tokio runtime. Each call runs in `context`.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn new(registry: &Registry, context: &Context) -> Server {
        let handle = ToolServer::new().run();
        let registry = &for_caller(registry, context);
        let mut changes = registry.subscribe();
        let mut installed = handle.add_managed_tools(tools(registry, context));
        let (sink, registry, context) = (handle.clone(), registry.clone(), context.clone());
        let follower = tokio::spawn(async move {
            loop {
                changes.next().await;
                installed = sink.reconcile_managed_tools(installed, tools(&registry, &context));
            }
        });
        Server { handle, _follower: AbortOnDropHandle::new(follower) }
    }

    /// The handle for `AgentBuilder::tool_server_handle`.
    pub fn handle(&self) -> ToolServerHandle {
        self.handle.clone()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}

fn to_rig(result: &ToolResult) -> Result<ToolOutput, ToolExecutionError> {
    let only_images = Media { types: &["image/png", "image/jpeg", "image/webp"], ..portable::MEDIA };
    let (text, images) = portable::text_and_media(result, &mut Room::new(only_images));
    let Err(error) = &result.outcome else {
        let images = images.into_iter().map(|(kind, image)| {
            let data = DocumentSourceKind::Base64(image.base64());
            let media_type = ImageMediaType::from_mime_type(kind);
            ToolResultContent::Image(Image { data, media_type, ..Image::default() })
        });
        return ToolOutput::content([ToolResultContent::text(text)].into_iter().chain(images).collect());
    };
    let kind = match error.kind() {
        ErrorKind::UnknownTool => ToolErrorKind::NotFound,
        ErrorKind::NotAllowed => ToolErrorKind::PermissionDenied,
        ErrorKind::InvalidArguments => ToolErrorKind::InvalidArgs,
        ErrorKind::Timeout => ToolErrorKind::Timeout,
        ErrorKind::Cancelled => ToolErrorKind::Cancelled,
        ErrorKind::Busy => ToolErrorKind::RateLimited,
        ErrorKind::Unavailable => ToolErrorKind::Provider,
        _ => ToolErrorKind::Other,
    };
    Err(ToolExecutionError::new(kind, error.message()).with_model_feedback(text).with_source(error.clone()))
}

impl<T: rig_core::tool::Tool + 'static> IntoTool<ToolOutput> for T {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        let tool = rig_core::tool::tool_definition(&self);
        AnyTool::new(
            Definition::new(T::NAME, tool.description, tool.parameters),
            Arc::new(RigTool::Typed(Box::new(self))),
        )
    }
}

impl IntoTool<DynamicTool> for DynamicTool {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        let tool = self.definition();
        AnyTool::new(
            Definition::new(tool.name.to_string(), tool.description, tool.parameters),
            Arc::new(RigTool::Dynamic(self)),
        )
    }
}

/// A rig tool that is registered in a registry.
enum RigTool {
    Typed(Box<dyn ErasedTool>),
    Dynamic(DynamicTool),
}

impl Execute for RigTool {
    fn execute<'a>(
        &'a self,
        arguments: Held<Value>,
        context: &'a Context,
        _: &'a Account,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let (arguments, _charge) = arguments.into_parts();
            let mut rig_context =
                context.value::<ToolContext>().map(ToolContext::for_dispatch).unwrap_or_default();
            let outcome = match self {
                RigTool::Typed(tool) => {
                    tool.execute(arguments.to_string(), &mut rig_context).await.into_result()
                }
                RigTool::Dynamic(tool) => tool.execute_with(&mut rig_context, arguments).await,
            };
            outcome.map_err(|error| error_from_rig(&error)).and_then(output_from_rig).map(Executed::from)
        })
    }
}

fn output_from_rig(output: ToolOutput) -> Result<Output, Error> {
    let (mut converted, mut texts, mut values) = (Output::default(), Vec::new(), Vec::new());
    for block in output.into_content() {
        match block {
            ToolResultContent::Text(text) => texts.push(text.text),
            ToolResultContent::Json { value } => values.push(value),
            ToolResultContent::Image(image) => converted.attachments.push(attachment_from_rig(image)?),
        }
    }
    converted.message = (!texts.is_empty()).then(|| texts.join("\n"));
    converted.data =
        if values.len() > 1 { Some(values.into()) } else { values.pop().filter(|value| !value.is_null()) };
    Ok(converted)
}

fn attachment_from_rig(image: Image) -> Result<Attachment, Error> {
    let kind = image.media_type.as_ref().map_or("application/octet-stream", MimeType::to_mime_type);
    let invalid = || Error::new(ErrorKind::InvalidOutput, "its image has no content that can be read");
    match image.data {
        DocumentSourceKind::Base64(text) => {
            Ok(Attachment::new(kind, BASE64_STANDARD.decode(text).map_err(|_| invalid())?))
        }
        DocumentSourceKind::Raw(bytes) => Ok(Attachment::new(kind, bytes)),
        DocumentSourceKind::String(text) => Ok(Attachment::new(kind, text)),
        DocumentSourceKind::Url(link) | DocumentSourceKind::FileId(link) => {
            Ok(Attachment::new(kind, []).with_uri(link))
        }
        DocumentSourceKind::Unknown => Err(invalid()),
    }
}

/// Like rig, this hides an error's own message from the model unless the tool chose to show it.
fn error_from_rig(error: &ToolExecutionError) -> Error {
    if error.model_feedback() != Some(error.message()) {
        tracing::warn!("a rig tool failed: {}", crate::tool::text::one_line(error.message(), 1000));
    }
    let kind = match error.kind() {
        ToolErrorKind::InvalidArgs => ErrorKind::InvalidArguments,
        ToolErrorKind::Timeout => ErrorKind::Timeout,
        ToolErrorKind::Cancelled => ErrorKind::Cancelled,
        _ => {
            return output_from_rig(error.model_output().clone())
                .map_or_else(|invalid| invalid, Error::from_output);
        }
    };
    Error::new(kind, error.model_output().render())
}
