//! A model behind an HTTP API: one streamed call, and what it cost.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use futures::StreamExt;
use genai::ServiceTarget;
use genai::chat::{ChatStreamEvent, StreamEnd};
use genai::resolver::AuthData;
use tackroom_core::{Cost, Diagnostic, Spanned, Spend, Usage};

use crate::endpoint::{Endpoint, Var};
use crate::price::listed_context_window;
use crate::wire::Wire;
use crate::{Answer, Clients, Failure, ModelSpec, Price, Question, list_price};

#[derive(Clone, Debug)]
pub(crate) struct Remote {
    pub(crate) name: String,
    pub(crate) endpoint: Endpoint,
    pub(crate) max_tokens: Option<u32>,
    context_window: OnceLock<Option<u32>>,
    price: Option<Price>,
    clients: Arc<Clients>,
}

impl Remote {
    pub(crate) fn predefined(name: &str, endpoint: Endpoint, clients: &Arc<Clients>) -> Self {
        Self {
            name: name.to_owned(),
            endpoint,
            max_tokens: None,
            context_window: OnceLock::new(),
            price: None,
            clients: clients.clone(),
        }
    }

    pub(crate) fn new(
        spec: &Spanned<ModelSpec>,
        var: Var<'_>,
        clients: &Arc<Clients>,
    ) -> Result<Self, Diagnostic> {
        let (Some(api), Some(name)) = (&spec.api, &spec.name) else {
            return Err(spec.span.error("a model needs `api` and `name`, or `script`, or `agent`"));
        };
        if let (Some(reply), Some(window)) = (&spec.max_tokens, &spec.context_window)
            && reply.value >= window.value
        {
            return Err(reply.span.error("`max_tokens` must be less than `context_window`"));
        }
        let endpoint = Endpoint::new(api.value, spec, var).map_err(|e| e.at(&spec.span))?;
        let window = spec.context_window.as_ref().map(|tokens| tokens.get());
        Ok(Self {
            max_tokens: spec.max_tokens.as_ref().map(|tokens| tokens.get()),
            context_window: window.map_or_else(OnceLock::new, |tokens| Some(tokens).into()),
            price: spec.price.as_deref().copied(),
            ..Self::predefined(name, endpoint, clients)
        })
    }

    pub(crate) fn ready(&self) -> Result<String, String> {
        self.endpoint.headers().map(|_| format!("{} at {}", self.name, self.endpoint.origin()))
    }

    pub(crate) fn priced(&self) -> Result<(), String> {
        self.cost(Some(Usage::default())).usd().map(drop).ok_or_else(|| {
            format!(
                "the model `{}` has no list price; define it under `models` with \
                 `price: {{ input: 0, output: 0 }}`, in US dollars per million tokens",
                self.name
            )
        })
    }

    pub(crate) fn context_window(&self) -> Option<u32> {
        // Another server may give the same model a smaller window.
        let listed = || self.endpoint.is_provider().then(|| listed_context_window(&self.name))?;
        *self.context_window.get_or_init(listed)
    }

    fn cost(&self, usage: Option<Usage>) -> Cost {
        match (self.price, usage) {
            (Some(price), Some(usage)) => price.cost(usage),
            (Some(price), None) if price.is_free() => Cost::ZERO,
            (_, None) => Cost::Unknown,
            (None, Some(usage)) => match list_price(&self.name, usage) {
                Cost::Estimate(usd) if self.endpoint.is_provider() => Cost::Known(usd),
                cost => cost,
            },
        }
    }

    pub(crate) async fn ask(
        &self,
        question: &Question<'_>,
        max_tokens: u32,
        alive: impl Fn() + Send,
    ) -> Result<Answer, Failure> {
        let wire = Wire { api: self.endpoint.api, model: &self.name };
        let started = Instant::now();
        let end = self.stream(&wire, question, max_tokens, alive).await?;
        let latency_ms = started.elapsed().as_millis().try_into().ok();
        let (said, ending, usage) = wire.read(end);
        let spend = Spend {
            model: Some(self.name.clone()),
            calls: 1,
            usage: usage.unwrap_or_default(),
            cost: self.cost(usage),
            latency_ms,
        };
        Ok(Answer { said, ending, spend })
    }

    async fn stream(
        &self,
        wire: &Wire<'_>,
        question: &Question<'_>,
        max_tokens: u32,
        alive: impl Fn() + Send,
    ) -> Result<StreamEnd, Failure> {
        let broken = |reason| Failure::Broken { reason };
        let headers = self.endpoint.headers().map_err(broken)?.into();
        let client = self.clients.for_models(self.endpoint.called()).map_err(broken)?;
        let server = self.endpoint.origin();
        let target = ServiceTarget {
            endpoint: genai::resolver::Endpoint::from_owned(server.clone()),
            auth: AuthData::RequestOverride { url: self.endpoint.called().to_string(), headers },
            model: wire.identity(),
        };
        let failed = |error| {
            let key_hint = match &self.endpoint.key_env {
                Some(name) => format!("check the key in {name}"),
                None => "no key was sent: name its variable in the model's `key_env`".to_owned(),
            };
            Failure::of(&error, &server, &key_hint)
        };
        let options = wire.options(question, max_tokens);
        let started = client.exec_chat_stream(target, wire.request(question), Some(&options));
        let mut events = started.await.map_err(failed)?.stream;
        while let Some(event) = events.next().await {
            match event.map_err(failed)? {
                // The client also reports an end when a Responses stream merely stops.
                ChatStreamEvent::End(end) if wire.is_whole(&end) => return Ok(end),
                // A keep-alive is no progress: a stream of nothing else must reach the idle limit.
                ChatStreamEvent::Start | ChatStreamEvent::Heartbeat => {}
                _ => alive(),
            }
        }
        Err(Failure::lost(format!("the reply from {server} ended before it was complete")))
    }
}
