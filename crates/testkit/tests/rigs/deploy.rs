//! No container is built or started here, since that takes an engine and a kubelet.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};

use forge_testkit::{Scratch, eventually, peer};
use serde_json::{Value, json};

use crate::complaint;

const HUB: &str = "--as=system:serviceaccount:agents:forge-hub";

/// Cargo runs a test in its crate's folder.
fn deploy_path(relative: &str) -> String {
    Path::new("../../deploy").join(relative).canonicalize().unwrap().display().to_string()
}

#[test]
fn a_worker_starts_with_its_repositories_and_keeps_what_it_has() {
    let scratch = Scratch::default();
    for tool in ["mkdir", "basename", "rm", "mv"] {
        scratch.install_from_path(tool);
    }
    scratch.git("shop.git", &["init", "-q", "--bare"]);
    let repositories = format!("{} {}", scratch.path("late").display(), scratch.path("shop.git/").display());
    let start = || {
        let mut command = scratch.command("sh");
        command.arg(deploy_path("start-worker.sh")).args(["sh", "-c", "echo up"]).env("REPOSITORIES", &repositories);
        let output = command.output().unwrap();
        assert_eq!(output.stdout, b"up\n");
        String::from_utf8(output.stderr).unwrap()
    };
    let config = || fs::read_to_string(scratch.path("home/.forge/config.yaml")).unwrap();

    assert!(start().contains("late could not be cloned"));
    assert_eq!(scratch.run("home/code", "ls", &[]), "shop\n");
    assert_eq!(config(), "workspaces: [~/code]\n");

    let work = scratch.write("home/code/shop/work", "");
    scratch.write("home/.forge/config.yaml", "workspaces: []\n");
    scratch.git("late", &["init", "-q"]);
    start();
    assert_eq!(scratch.run("home/code", "ls", &[]), "late\nshop\n");
    assert_eq!(config(), "workspaces: []\n");
    assert!(work.exists());
}

#[test]
fn a_real_api_server_accepts_the_manifests() {
    let Some(server) = ApiServer::start() else { return };
    let folder = deploy_path("kubernetes");
    let apply = || server.run(&["apply", "--validate=strict", "--warnings-as-errors", "--filename", &folder]);
    apply();

    server.run(&["scale", "statefulset", "forge-worker", "--replicas=3"]);
    server.run(&["apply", "--validate=strict", "--filename", &deploy_path("kubernetes/keys.yaml.example")]);
    server.run(&["patch", "secret", "forge-worker-keys", "--patch", r#"{"data": {"ANTHROPIC_API_KEY": "ZHVtbXk="}}"#]);
    apply();
    let workers = server.get("statefulset/forge-worker");
    assert_eq!(workers["spec"]["replicas"], 3);
    assert_eq!(server.get("secret/forge-worker-keys")["data"]["ANTHROPIC_API_KEY"], "ZHVtbXk=");

    // No controller runs, so the test makes the account and the pod as they would.
    server.run(&["create", "serviceaccount", "default"]);
    let pod = first_pod_of(&workers);
    let mut as_root = pod.clone();
    as_root["spec"]["securityContext"]["runAsUser"] = json!(0);
    let file = |pod: &Value| server.scratch.write("pod.json", pod.to_string()).display().to_string();
    assert!(server.refusal(&["create", "--filename", &file(&as_root)]).contains("violates PodSecurity \"restricted"));
    server.run(&["create", "--filename", &file(&pod)]);
    assert!(!server.get("pod/forge-worker-0")["spec"].to_string().contains("serviceAccountToken"));

    assert_the_hub_can_only_list_and_enter_pods(&server);
}

fn first_pod_of(set: &Value) -> Value {
    let mut pod = set["spec"]["template"].clone();
    pod["apiVersion"] = json!("v1");
    pod["kind"] = json!("Pod");
    pod["metadata"]["name"] = json!("forge-worker-0");
    let claim = &set["spec"]["volumeClaimTemplates"][0]["metadata"]["name"];
    let volume = json!({"name": claim, "persistentVolumeClaim": {"claimName": "home-forge-worker-0"}});
    pod["spec"]["volumes"].as_array_mut().unwrap().push(volume);
    pod
}

fn assert_the_hub_can_only_list_and_enter_pods(server: &ApiServer) {
    let listed = server.run(&[HUB, "get", "pods", "--selector=app=forge-worker", "--output=name"]);
    assert_eq!(listed, "pod/forge-worker-0\n");
    // It is let in, and fails only because there is no node.
    let exec = server.refusal(&[HUB, "exec", "-i", "forge-worker-0", "--", "forge", "peer"]);
    assert!(exec.contains("does not have a host assigned"), "{exec}");

    for forbidden in [
        "get secret forge-worker-keys",
        "delete pod forge-worker-0",
        "logs forge-worker-0",
        "scale statefulset forge-worker --replicas=0",
        "get pods --namespace=kube-system",
    ] {
        let arguments: Vec<&str> = forbidden.split(' ').chain([HUB]).collect();
        let refusal = server.refusal(&arguments);
        assert!(refusal.contains("is forbidden"), "{forbidden}: {refusal}");
    }

    let rights_of = |account: &str| -> BTreeSet<String> {
        let table = server.run(&[account, "auth", "can-i", "--list"]);
        table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    };
    let granted = &rights_of(HUB) - &rights_of("--as=system:serviceaccount:agents:default");
    assert_eq!(Vec::from_iter(granted), ["pods [] [] [get list]", "pods/exec [] [] [create get]"]);
}

/// A real kube-apiserver and its etcd, on loopback. Both are killed when this is dropped.
struct ApiServer {
    children: Vec<Child>,
    scratch: Scratch,
}

impl ApiServer {
    fn start() -> Option<Self> {
        let scratch = Scratch::default();
        scratch.install("kube-apiserver", &peer("FORGE_TEST_KUBE_APISERVER")?);
        scratch.install("etcd", &peer("FORGE_TEST_ETCD")?);
        scratch.install("kubectl", &peer("FORGE_TEST_KUBECTL")?);
        scratch.install_from_path("openssl");
        scratch.run("", "openssl", &["genrsa", "-out", "accounts.key", "2048"]);
        let token = format!("{:x}", fastrand::u128(..));
        scratch.write("tokens.csv", format!("{token},admin,admin,system:masters\n"));

        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, etcd_port, etcd_peer_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let etcd = format!("http://127.0.0.1:{etcd_port}");
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"),
            "certificate-authority": scratch.path("certificates/apiserver.crt")});
        let config = json!({
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin", "namespace": "agents"}}],
        });
        scratch.write("home/.kube/config", config.to_string());

        let mut server = Self { children: Vec::new(), scratch };
        server.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} \
                 --listen-peer-urls=http://127.0.0.1:{etcd_peer_port}"
            ),
        );
        server.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port} --cert-dir=certificates \
                 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 \
                 --authorization-mode=RBAC --token-auth-file=tokens.csv --service-account-issuer=test \
                 --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key"
            ),
        );
        eventually("the API server is ready", || server.is_ready().then_some(()));
        Some(server)
    }

    fn spawn(&mut self, program: &str, flags: &str) {
        let log = File::options().create(true).append(true).open(self.scratch.path("log")).unwrap();
        self.children.push(self.scratch.command(program).args(flags.split(' ')).stderr(log).spawn().unwrap());
    }

    fn is_ready(&mut self) -> bool {
        let has_ended = self.children.iter_mut().any(|child| child.try_wait().unwrap().is_some());
        assert!(!has_ended, "{}", fs::read_to_string(self.scratch.path("log")).unwrap());
        self.kubectl(&["get", "--raw=/readyz"]).output().unwrap().status.success()
    }

    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = self.scratch.command("kubectl");
        command.args(arguments);
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        self.scratch.run("", "kubectl", arguments)
    }

    #[track_caller]
    fn refusal(&self, arguments: &[&str]) -> String {
        complaint(&mut self.kubectl(arguments))
    }

    fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.run(&["get", object, "--output=json"])).unwrap()
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        for child in &mut self.children {
            // It may have ended already.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
