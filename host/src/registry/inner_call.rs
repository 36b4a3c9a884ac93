//! Sends a plugin's call along the path that every call takes.

use std::sync::Arc;

use super::call::{Delivery, Inner};
use super::nest::Nest;
use super::selection::Selection;
use crate::admission::{Account, Held};
use crate::tool::{Error, Output};

impl Nest {
    /// Counts a call that the plugin is about to make.
    pub fn admit(&self, name: &str) -> Result<(), Error> {
        self.lineage.count_call().map_err(|(error, is_reported)| match is_reported {
            true => self.registry.shared().hooks().refuse(name, &self.context, error),
            false => error.with_tool_name(name),
        })
    }

    /// Makes a call that has been admitted. A large output stays counted in the account that comes with it.
    pub async fn call(
        self: &Arc<Self>,
        grant: Arc<Selection>,
        name: &str,
        arguments: String,
    ) -> (Result<Output, Error>, Option<Account>) {
        let _running = self.running.acquire().await;
        if !self.registry.contains(name) {
            self.registry.ready_for(name).await;
        }
        let record_end = self.record(name, &arguments);
        let mut delivery =
            Delivery { inner: Some(Inner { nest: self.clone(), grant }), ..Delivery::default() };
        let arguments = Held::new(arguments.into(), None);
        let outcome = self.registry.deliver_traced(name, arguments, &self.context, &mut delivery).await;
        record_end(outcome.as_ref().map(drop).map_err(Error::kind));
        (outcome, delivery.account)
    }
}
