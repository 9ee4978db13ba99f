//! What an authorization server issued, and the request that renews it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Request;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::transport::Transport;

/// How long before its end a token is refreshed. One with a short life is refreshed halfway.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

/// Who the authorization server knows onrecord as.
#[derive(Serialize, Deserialize)]
pub(super) struct Registration {
    pub(super) id: String,
    pub(super) secret: Option<String>,
    /// Otherwise it goes as HTTP Basic.
    pub(super) is_secret_in_body: bool,
    /// The only address that gets the refresh token.
    pub(super) token_endpoint: String,
    /// The tokens' audience (RFC 8707), spelled as at sign-in.
    pub(super) resource: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) access_token: String,
    pub(super) refresh_token: Option<String>,
    issued_at: Timestamp,
    pub(super) expires_at: Option<Timestamp>,
}

pub(super) enum RefreshFailure {
    /// Only a new sign-in helps.
    Rejected,
    /// A later attempt may work.
    Passing(String),
}

impl Tokens {
    /// From a token response (RFC 6749, 5.1) to a request that left at `issued_at`.
    pub(super) fn read(response: &Value, issued_at: Timestamp) -> Result<Self, &'static str> {
        let token = |name| response[name].as_str().filter(|token| !token.is_empty()).map(str::to_owned);
        let access_token = token("access_token")
            .filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or("the authorization server's answer has no usable access token")?;
        if response["token_type"].as_str().is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
            return Err("the authorization server issued something other than a bearer token");
        }
        let lifetime = &response["expires_in"];
        let seconds = lifetime.as_i64().or_else(|| lifetime.as_str()?.parse().ok());
        let expires_at =
            seconds.and_then(|seconds| issued_at.checked_add(SignedDuration::from_secs(seconds)).ok());
        Ok(Self { access_token, refresh_token: token("refresh_token"), issued_at, expires_at })
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Timestamp::now())
    }

    pub(super) fn is_due(&self, now: Timestamp) -> bool {
        self.expires_at
            .is_some_and(|end| now.duration_until(end) <= MARGIN.min(self.issued_at.duration_until(end) / 2))
    }
}

impl Registration {
    /// rmcp's own refresh cannot be told the audience: it would discover it again, or add a slash to it.
    pub(super) async fn refresh(&self, transport: &Transport, token: &str) -> Result<Tokens, RefreshFailure> {
        let asked_at = Timestamp::now();
        let request =
            self.refresh_request(token).map_err(|error| RefreshFailure::Passing(error.to_string()))?;
        let response = transport.send(request).await.map_err(RefreshFailure::Passing)?;
        let (status, answer) = (response.status(), serde_json::from_slice::<Value>(response.body()));
        let answer = answer.unwrap_or_default();
        match answer["error"].as_str() {
            // GitHub says `bad_refresh_token`, and with status 200.
            Some("invalid_grant" | "invalid_client" | "unauthorized_client" | "bad_refresh_token") => {
                Err(RefreshFailure::Rejected)
            }
            None if status.is_success() => {
                let tokens =
                    Tokens::read(&answer, asked_at).map_err(|cause| RefreshFailure::Passing(cause.into()))?;
                Ok(Tokens {
                    refresh_token: tokens.refresh_token.or_else(|| Some(token.to_owned())),
                    ..tokens
                })
            }
            error => {
                let code = error.map(|code| format!(", {code}")).unwrap_or_default();
                let cause = format!("the authorization server answered with HTTP {}{code}", status.as_u16());
                Err(RefreshFailure::Passing(cause))
            }
        }
    }

    fn refresh_request(&self, token: &str) -> http::Result<Request<Vec<u8>>> {
        let mut request = Request::post(&self.token_endpoint)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form =
            vec![("grant_type", "refresh_token"), ("refresh_token", token), ("resource", &self.resource)];
        match self.secret.as_deref() {
            Some(secret) if self.is_secret_in_body => {
                form.extend([("client_id", &*self.id), ("client_secret", secret)])
            }
            Some(secret) => {
                let pair = [&self.id, secret].map(|part| byte_serialize(part.as_bytes()).collect::<String>());
                request = request.header(AUTHORIZATION, format!("Basic {}", STANDARD.encode(pair.join(":"))));
            }
            None => form.push(("client_id", &self.id)),
        }
        request.body(Serializer::new(String::new()).extend_pairs(form).finish().into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_due_a_minute_before_its_end_or_halfway() {
        for (lifetime, age, is_due) in [
            (json!(3600), 3539, false),
            (json!("3600"), 3540, true),
            (json!(20), 9, false),
            (json!(20), 10, true),
            (json!(null), 1 << 30, false),
            (json!(i64::MAX), 1 << 30, false),
        ] {
            let tokens =
                Tokens::read(&json!({"access_token": "a", "expires_in": lifetime}), Timestamp::UNIX_EPOCH);
            assert_eq!(
                tokens.unwrap().is_due(Timestamp::from_second(age).unwrap()),
                is_due,
                "{lifetime} {age}"
            );
        }
    }

    #[test]
    fn only_a_bearer_token_that_fits_a_header_is_taken() {
        for response in [
            json!(null),
            json!({"access_token": ""}),
            json!({"access_token": "a\r\nb: c"}),
            json!({"access_token": "a", "token_type": "DPoP"}),
        ] {
            assert!(Tokens::read(&response, Timestamp::UNIX_EPOCH).is_err(), "{response}");
        }
    }
}
