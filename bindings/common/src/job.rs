//! Work that runs in the background, and the messages between it and whoever started it.

use std::collections::{HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, abortable};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use toolcrib::{Problem, ProblemKind};

use crate::process::Unforked;
use crate::wire;

/// A kind, which the crate's documentation lists, and a value.
pub struct Message(pub &'static str, pub Value);

impl Message {
    pub(crate) fn done(value: Value) -> Message {
        Message("done", value)
    }

    pub(crate) fn invalid(cause: impl ToString) -> Message {
        Message("invalid", cause.to_string().into())
    }
}

impl From<Problem> for Message {
    fn from(problem: Problem) -> Message {
        Message("problem", wire::problem(&problem))
    }
}

#[derive(Default)]
struct Mailbox {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    messages: VecDeque<Message>,
    on_arrival: Option<Box<dyn FnOnce() + Send>>,
    open_questions: HashMap<u32, oneshot::Sender<Value>>,
    questions_asked: u32,
    has_ended: bool,
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn post(&self, message: Message, is_last: bool) {
        let mut state = self.lock();
        if state.has_ended {
            return;
        }
        state.has_ended = is_last;
        state.messages.push_back(message);
        let on_arrival = state.on_arrival.take();
        drop(state);
        match on_arrival {
            Some(wake) => wake(),
            None => self.arrived.notify_one(),
        }
    }
}

/// The work's end of a job. If the last clone is dropped before [`Link::end`], the job ends as `cancelled`.
/// Each running call holds a clone, so by then every guest has stopped.
#[derive(Clone)]
pub(crate) struct Link(Arc<EndsOnDrop>);

struct EndsOnDrop(Arc<Mailbox>);

impl Drop for EndsOnDrop {
    fn drop(&mut self) {
        self.0.post(Message("cancelled", Value::Null), true);
    }
}

impl Link {
    pub fn new() -> Link {
        Link(Arc::new(EndsOnDrop(Arc::default())))
    }

    fn mailbox(&self) -> &Arc<Mailbox> {
        &self.0.0
    }

    pub fn tell(&self, kind: &'static str, value: Value) {
        self.mailbox().post(Message(kind, value), false);
    }

    pub fn end(&self, message: Message) {
        self.mailbox().post(message, true);
    }

    /// Sends the object `question` with a `number`, and waits for its answer. Dropping the future withdraws it.
    pub async fn ask(&self, kind: &'static str, mut question: Value) -> Value {
        struct Asked<'a>(&'a Link, u32);

        impl Drop for Asked<'_> {
            fn drop(&mut self) {
                let was_open = self.0.mailbox().lock().open_questions.remove(&self.1).is_some();
                if was_open {
                    self.0.tell("withdraw", json!({"number": self.1}));
                }
            }
        }

        let (sender, answer) = oneshot::channel();
        let asked = {
            let mut state = self.mailbox().lock();
            state.questions_asked += 1;
            let number = state.questions_asked;
            state.open_questions.insert(number, sender);
            Asked(self, number)
        };
        question["number"] = asked.1.into();
        self.tell(kind, question);
        answer.await.unwrap_or_default()
    }

    /// A job for work that is not a task, and so cannot be cancelled.
    pub fn job(&self) -> Job {
        self.job_of(None)
    }

    fn job_of(&self, task: Option<AbortHandle>) -> Job {
        Job(Unforked::new(Running { mailbox: self.mailbox().clone(), task }))
    }

    /// Runs `work` as a task, and ends the job with its message.
    pub fn spawn(self, runtime: &Runtime, work: impl Future<Output = Message> + Send + 'static) -> Job {
        let (job, task) = self.task(work);
        runtime.spawn(task);
        job
    }

    /// Like [`spawn`](Link::spawn), but leaves the task for the caller to run.
    pub fn task(self, work: impl Future<Output = Message>) -> (Job, impl Future<Output = ()>) {
        let link = self.clone();
        let (task, handle) = abortable(without_panics(work).map(move |message| link.end(message)));
        (self.job_of(Some(handle)), task.map(drop))
    }

    /// Like [`spawn`](Link::spawn), but this thread runs the work until it first waits. Most calls never
    /// do, and handing one to another thread would take longer than the call.
    pub fn run_or_spawn(
        self,
        runtime: &Runtime,
        work: impl Future<Output = Message> + Send + 'static,
    ) -> Result<Message, Job> {
        let (mut work, _entered) = (Box::pin(without_panics(work)), runtime.enter());
        match work.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(message) => {
                let mut state = self.mailbox().lock();
                // Ended here, so that dropping the link wakes nobody.
                state.has_ended = true;
                if state.messages.is_empty() {
                    return Ok(message);
                }
                state.messages.push_back(message);
                Err(self.job())
            }
            Poll::Pending => Err(self.spawn(runtime, work)),
        }
    }
}

fn without_panics(work: impl Future<Output = Message>) -> impl Future<Output = Message> {
    let panicked = |_| Problem::new(ProblemKind::System, "toolcrib panicked, which is a bug in it").into();
    AssertUnwindSafe(work).catch_unwind().map(move |outcome| outcome.unwrap_or_else(panicked))
}

/// The caller's end of some work. Dropping it cancels the work.
pub struct Job(Unforked<Running>);

struct Running {
    mailbox: Arc<Mailbox>,
    task: Option<AbortHandle>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.iter().for_each(AbortHandle::abort);
    }
}

impl Job {
    /// A job that has already ended.
    pub(crate) fn ended(message: Message) -> Job {
        let link = Link::new();
        link.end(message);
        link.job()
    }

    /// Takes the next message. If there is none yet, some thread calls `on_arrival` when one comes.
    pub fn take(&self, on_arrival: impl FnOnce() + Send + 'static) -> Option<Message> {
        self.next(|mut state, _| {
            let message = state.messages.pop_front();
            if message.is_none() {
                state.on_arrival = Some(Box::new(on_arrival));
            }
            message
        })
    }

    /// Takes the next message, and blocks for up to `limit` if there is none yet.
    pub fn wait(&self, limit: Duration) -> Option<Message> {
        self.next(|mut state, arrived| {
            state.on_arrival = None;
            let waited = arrived.wait_timeout_while(state, limit, |state| state.messages.is_empty());
            waited.unwrap_or_else(PoisonError::into_inner).0.messages.pop_front()
        })
    }

    fn next(&self, take: impl FnOnce(MutexGuard<State>, &Condvar) -> Option<Message>) -> Option<Message> {
        match self.0.get() {
            Ok(Running { mailbox, .. }) => take(mailbox.lock(), &mailbox.arrived),
            Err(problem) => Some(problem.into()),
        }
    }

    /// Answers a question. It does nothing if the question was withdrawn.
    pub fn answer(&self, number: u32, answer: Value) {
        let Ok(running) = self.0.get() else { return };
        let sender = running.mailbox.lock().open_questions.remove(&number);
        if let Some(sender) = sender {
            let _ = sender.send(answer);
        }
    }

    /// Queues an event from one of the embedder's own functions, in order with the job's other messages.
    pub fn add_event(&self, event: Value) {
        if let Ok(running) = self.0.get() {
            running.mailbox.post(Message("event", event), false);
        }
    }

    /// Stops the work. Messages still follow, and the last one says how it ended.
    pub fn cancel(&self) {
        if let Ok(Running { task: Some(task), .. }) = self.0.get() {
            task.abort();
        }
    }
}
