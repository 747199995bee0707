//! Reaches a Temporal server, with the credentials that Temporal's own tools read.

use std::time::Duration;

use tackroom_host::Environment;
use tackroom_project::cluster::Queue;
use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::Request;
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions, Url,
};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;

const CONNECTING: Duration = Duration::from_secs(20);

/// `identity` is what Temporal's pages call this process.
pub(crate) async fn connect(
    queue: &Queue,
    environment: &Environment,
    identity: &str,
) -> Result<Client, String> {
    let Queue { address, namespace, .. } = queue;
    let options = options(address, environment, identity)?;
    let unreachable = |why: &str| format!("cannot reach Temporal at {address}: {why}");
    let connection = tokio::time::timeout(CONNECTING, Connection::connect(options)).await;
    let connection = connection.map_err(|_| unreachable("it does not answer"))?;
    let connection = connection.map_err(|error| match error {
        ClientConnectError::SystemInfoCallError(status) => unreachable(&format!(
            "it turned us away ({}); see whether it wants TLS, a certificate or TEMPORAL_API_KEY",
            status.message()
        )),
        other => unreachable(&root_cause(&other)),
    })?;

    let client = Client::new(connection, ClientOptions::new(namespace).build());
    let client = client.map_err(|error| error.to_string())?;
    probe(&client, queue).await.map(|()| client)
}

/// Whether the server answers, and has the namespace.
pub(crate) async fn probe(client: &Client, queue: &Queue) -> Result<(), String> {
    let Queue { address, namespace, .. } = queue;
    let request = DescribeNamespaceRequest { namespace: namespace.clone(), ..Default::default() };
    let mut service = client.connection().workflow_service();
    service.describe_namespace(Request::new(request)).await.map(drop).map_err(|status| {
        format!("cannot use namespace `{namespace}` of Temporal at {address}: {}", status.message())
    })
}

/// TLS is used for `https://`, and for a bare `HOST:PORT` once any credential is set.
fn options(
    address: &str,
    environment: &Environment,
    identity: &str,
) -> Result<ConnectionOptions, String> {
    let file = |name| {
        let read = |path| std::fs::read(path).map_err(|why| format!("cannot read {name}: {why}"));
        environment.get(name).map(read).transpose()
    };
    let (key, authority) =
        (environment.get("TEMPORAL_API_KEY"), file("TEMPORAL_TLS_SERVER_CA_CERT_PATH")?);
    let own = match (file("TEMPORAL_TLS_CLIENT_CERT_PATH")?, file("TEMPORAL_TLS_CLIENT_KEY_PATH")?)
    {
        (Some(certificate), Some(key)) => Some(
            ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build(),
        ),
        (None, None) => None,
        _ => {
            return Err(
                "set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, \
                        or neither"
                    .to_owned(),
            );
        }
    };
    let scheme =
        match (address.contains("://"), key.is_some() || authority.is_some() || own.is_some()) {
            (true, _) => "",
            (false, true) => "https://",
            (false, false) => "http://",
        };
    let url = Url::parse(&format!("{scheme}{address}"))
        .map_err(|why| format!("`{address}` is no address of a Temporal server: {why}"))?;
    let tls = TlsOptions::builder()
        .maybe_server_root_ca_cert(authority)
        .maybe_client_tls_options(own)
        .maybe_domain(environment.get("TEMPORAL_TLS_SERVER_NAME").map(str::to_owned));
    let tls = (url.scheme() == "https").then(|| tls.build());
    let options = ConnectionOptions::new(url).identity(identity).maybe_api_key(key);
    Ok(options.maybe_tls_options(tls).build())
}

/// The outer errors of a failed connection say only that it failed.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_never_travels_in_the_clear_unless_the_address_says_so() {
        let none = Environment::from_iter([("PATH", "")]);
        let key = none.clone().with("TEMPORAL_API_KEY", "k");
        for (address, environment, has_tls) in [
            ("localhost:7233", &none, false),
            ("localhost:7233", &key, true),
            ("https://localhost:7233", &none, true),
            ("http://localhost:7233", &key, false),
        ] {
            let options = options(address, environment, "").unwrap();
            assert_eq!(options.tls_options.is_some(), has_tls, "{address}");
            assert_eq!(options.target.scheme() == "https", has_tls, "{address}");
        }
    }
}
