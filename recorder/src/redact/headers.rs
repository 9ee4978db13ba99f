//! Credentials in HTTP headers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Redactor;
use super::secret::bare_secret;
use super::values::names::{Place, is_credential, secrecy_of};
use super::values::secrecy::Secrecy;

/// What selects the account in a credential header's value, whichever scheme carries it.
pub fn credential_in(value: &str) -> String {
    basic_password(value)
        .or_else(|| signing_key_id(value))
        .unwrap_or_else(|| bare_secret(value).trim().to_owned())
}

/// A signature differs with each request. The key that made it is named beside it.
fn signing_key_id(value: &str) -> Option<String> {
    let (scheme, parameters) = value.trim().split_once(' ')?;
    if ["AWS", "SharedKey", "SharedKeyLite", "OSS"].contains(&scheme) {
        return Some(parameters.split_once(':')?.0.to_owned());
    }
    let named = |wanted: &str| {
        let mut parameters = parameters.split(',').filter_map(|parameter| parameter.trim().split_once('='));
        parameters
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim_matches('"'))
    };
    ["signature", "oauth_signature", "mac", "response"].into_iter().find_map(named)?;
    let in_scope = named("credential").and_then(|scope| scope.split('/').next());
    in_scope
        .or_else(|| {
            ["keyid", "oauth_token", "oauth_consumer_key", "id", "username"].into_iter().find_map(named)
        })
        .map(str::to_owned)
}

pub fn is_credential_header(name: &str) -> bool {
    // `Access-Control-Allow-Credentials` is a flag.
    !name.starts_with("access-control-") && is_credential(name)
}

impl Redactor {
    /// Declares the secret in a credential header's value.
    pub fn declare_header(&self, value: &str) {
        self.declare(bare_secret(value));
        basic_password(value).iter().for_each(|password| self.declare(password));
    }

    /// The value to store for a header. `name` is in lower case.
    pub(crate) fn header(&self, name: &str, value: &str) -> String {
        let secret = bare_secret(value);
        match name {
            _ if value.is_empty() || !self.is_suspect(name.as_bytes()) => self.plain_header(value),
            _ if !is_credential_header(name) => secrecy_of(name, Place::Setting)
                .and_then(|secrecy| self.in_place(secrecy, value))
                .unwrap_or_else(|| self.plain_header(value)),
            "cookie" => value.split(';').map(|cookie| self.cookie(cookie)).collect::<Vec<_>>().join(";"),
            "set-cookie" => {
                let (cookie, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
                self.cookie(cookie) + attributes
            }
            _ => {
                if let Some(password) = basic_password(value) {
                    self.hide(&password);
                }
                format!("{}{}", &value[..value.len() - secret.len()], self.hide(secret))
            }
        }
    }

    /// `Mcp-Param-*` repeats an argument, wrapped in base64 where it is not plain ASCII.
    fn plain_header(&self, value: &str) -> String {
        let wrapped =
            value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")).and_then(decode_base64);
        wrapped
            .and_then(|text| self.string(&text, 0).map(|_| self.key.mark(text.as_bytes())))
            .unwrap_or_else(|| self.text(value).into_owned())
    }

    fn cookie(&self, cookie: &str) -> String {
        let (name, value) = cookie.split_at(cookie.find('=').map_or(0, |at| at + 1));
        format!("{name}{}", self.mark_and_learn(value, Secrecy::IfGenerated.covers(value)))
    }
}

/// The password in a Basic credential, or the user name where an API key takes its place.
fn basic_password(value: &str) -> Option<String> {
    value.get(..6).filter(|scheme| scheme.eq_ignore_ascii_case("basic "))?;
    let pair = decode_base64(bare_secret(value))?;
    let (user, password) = pair.split_once(':')?;
    Some(if password.is_empty() { user } else { password }.to_owned())
}

fn decode_base64(text: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(text).ok()?).ok()
}
