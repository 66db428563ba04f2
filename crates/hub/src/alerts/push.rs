//! Web Push: a message that only the browser can read (RFC 8291), from a server that its push service can tell (RFC 8292).

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use forge_host::files;
use forge_model::Timestamp;
use forge_model::alerts::{Notice, PushSubscription};
use forge_settings::{Address, Environment};
use reqwest::{Method, Url};
use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use web_push_native::p256::PublicKey;
use web_push_native::p256::ecdsa::signature::Signer;
use web_push_native::p256::ecdsa::{Signature, SigningKey};

use super::sending::{Undelivered, request, send};
use crate::access::{Secret, read_or_create};

/// A browser names its own endpoint, so the server sends only to these and their subdomains.
const KNOWN_SERVICES: [&str; 5] =
    ["fcm.googleapis.com", "jmt17.google.com", "push.services.mozilla.com", "push.apple.com", "notify.windows.com"];
/// How long a service keeps a message for a phone that is off.
const LIFE: Duration = Duration::from_hours(12);
/// Apple refuses a token that has no contact.
const CONTACT: &str = "mailto:forge@example.com";

/// What the service worker is told.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Push<'a> {
    Show(Notice),
    /// By its tag.
    Withdraw(&'a str),
}

/// The server's own. Another would end every subscription.
pub struct PushKey(SigningKey);

impl PushKey {
    /// It is made on first use.
    pub fn open(environment: &Environment) -> Result<Self, String> {
        let file = environment.push_key_file();
        let seed = read_or_create(&file, Secret::random().map_err(|cause| cause.to_string())?);
        let seed = seed.map_err(|error| format!("{} cannot be used: {}", file.display(), files::describe(&error)))?;
        SigningKey::from_slice(&Sha256::digest(seed.reveal())).map(Self).map_err(|cause| cause.to_string())
    }

    pub fn public(&self) -> String {
        BASE64.encode(self.0.verifying_key().to_encoded_point(false))
    }

    fn authorization(&self, endpoint: &Url) -> String {
        let expires_at = Timestamp::now().as_second() + LIFE.as_secs().cast_signed();
        let claims = json!({"aud": endpoint.origin().ascii_serialization(), "exp": expires_at, "sub": CONTACT});
        let signed =
            [json!({"typ": "JWT", "alg": "ES256"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature: Signature = self.0.sign(signed.as_bytes());
        format!("vapid t={signed}.{}, k={}", BASE64.encode(signature.to_bytes()), self.public())
    }
}

/// A subscription that has been checked.
pub struct Receiver {
    endpoint: Url,
    key: PublicKey,
    secret: [u8; 16],
}

fn is_under(url: &Url, service: &str) -> bool {
    url.host_str()
        .and_then(|host| host.strip_suffix(service))
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

impl Receiver {
    pub fn new(subscription: &PushSubscription, trusted: &[Address]) -> Result<Self, String> {
        let decoded = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
        let read = || {
            Some(Self {
                endpoint: subscription.endpoint.parse().ok()?,
                key: PublicKey::from_sec1_bytes(&decoded(&subscription.p256dh)?).ok()?,
                secret: decoded(&subscription.auth)?.try_into().ok()?,
            })
        };
        let receiver = read().ok_or("this browser's subscription cannot be read")?;
        let endpoint = &receiver.endpoint;
        let is_known = endpoint.scheme() == "https"
            && endpoint.port().is_none()
            && KNOWN_SERVICES.iter().any(|service| is_under(endpoint, service));
        if !is_known && trusted.iter().all(|service| service.0.origin() != endpoint.origin()) {
            let host = endpoint.host_str().unwrap_or_default();
            return Err(format!("{host} is not a push service that FORGE knows; `alerts.push_services` can name it"));
        }
        Ok(receiver)
    }

    /// Safari takes its permission back after a few pushes that show nothing. Its notifications go when the app is next opened.
    pub fn takes_withdrawals(&self) -> bool {
        !is_under(&self.endpoint, "push.apple.com")
    }

    pub async fn send(&self, push: &Push<'_>, key: &PushKey) -> Result<(), Undelivered> {
        let (tag, urgency) = match push {
            Push::Show(notice) => (notice.tag.as_str(), "high"),
            Push::Withdraw(tag) => (*tag, "normal"),
        };
        let body = web_push_native::encrypt(json!(push).to_string().into(), &self.key, &self.secret.into())
            .map_err(Undelivered::failed)?;
        let request = request(Method::POST, self.endpoint.clone(), None)?
            .header("Authorization", key.authorization(&self.endpoint))
            .header("Content-Encoding", "aes128gcm")
            .header("Content-Type", "application/octet-stream")
            .header("TTL", LIFE.as_secs())
            .header("Urgency", urgency);
        // A message that is still waiting for the phone is replaced by its withdrawal.
        send(if self.takes_withdrawals() { request.header("Topic", tag) } else { request }.body(body)).await
    }
}

#[cfg(test)]
mod tests {
    use web_push_native::p256::SecretKey;

    use super::*;

    /// From section 5 of RFC 8291.
    fn example(endpoint: &str) -> PushSubscription {
        PushSubscription {
            endpoint: endpoint.into(),
            p256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4".into(),
            auth: "BTBZMqHH6r4Tts7J_aSIgg".into(),
        }
    }

    #[test]
    fn the_keys_and_the_cipher_are_those_of_the_rfcs_example() {
        let receiver = Receiver::new(&example("https://fcm.googleapis.com/a"), &[]).unwrap();
        let browsers_key =
            SecretKey::from_slice(&BASE64.decode("q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94").unwrap()).unwrap();
        let decrypted = |body| web_push_native::decrypt(body, &browsers_key, &receiver.secret.into()).unwrap();
        let text = b"When I grow up, I want to be a watermelon";
        let of_the_rfc = BASE64.decode(
            "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN",
        );
        assert_eq!(decrypted(of_the_rfc.unwrap()), text);
        assert_eq!(
            decrypted(web_push_native::encrypt(text.into(), &receiver.key, &receiver.secret.into()).unwrap()),
            text
        );
    }

    #[test]
    fn only_a_known_or_trusted_service_is_sent_to() {
        let trusted = ["http://127.0.0.1:9".parse().unwrap()];
        let is_taken = |endpoint| Receiver::new(&example(endpoint), &trusted).is_ok();
        assert_eq!(
            ["https://web.push.apple.com/a", "https://wns2.notify.windows.com/a", "http://127.0.0.1:9/a"].map(is_taken),
            [true; 3]
        );
        let others = [
            "http://fcm.googleapis.com/a",
            "https://notpush.apple.com/a",
            "https://fcm.googleapis.com.example/a",
            "http://127.0.0.1:10/a",
        ];
        assert_eq!(others.map(is_taken), [false; 4]);
    }
}
