package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"coppice/internal/proc"
)

// Credentials below the home folder, and below the folder for configuration.
var (
	homeSecrets = strings.Fields(`
		.ssh .gnupg .netrc .authinfo .git-credentials .git-credential-cache .cache/git/credential .password-store .pki
		.aws .azure .kube .docker .oci .vault-token .terraform.d/credentials.tfrc.json .terraformrc .pulumi/credentials.json
		.npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc .pip/pip.conf .cargo/credentials .cargo/credentials.toml .gem/credentials
		.bundle/config .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .composer/auth.json .nuget/NuGet
		.pgpass .my.cnf .s3cfg .boto .env .cache/huggingface/token .local/share/keyrings .local/share/uv/credentials
		.claude.json .claude/.credentials.json .claude/settings.json .claude/projects .claude/shell-snapshots .anthropic .codex .gemini
		.bashrc .bash_profile .profile .zshrc .zshenv .zprofile .bash_history .zsh_history .python_history .psql_history
		.mozilla .thunderbird Library/Keychains Library/Cookies Library/Safari Library/Containers/com.apple.Safari
		snap/firefox snap/chromium .var/app/org.mozilla.firefox .var/app/org.chromium.Chromium .var/app/com.google.Chrome`)
	configSecrets = strings.Fields(`
		gh glab-cli hub gcloud git/credentials pip/pip.conf uv/uv.toml pypoetry/auth.toml pnpm/rc composer/auth.json
		containers/auth.json helm rclone op sops doctl anthropic github-copilot fish google-chrome chromium BraveSoftware microsoft-edge vivaldi mozilla`)
	// macBrowsers keep their profiles, with the dashboard's token, in Application Support.
	macBrowsers = []string{"Google/Chrome", "Chromium", "Firefox", "BraveSoftware", "Microsoft Edge", "Arc", "Vivaldi"}
	// secretPathVariables name files and folders that hold credentials.
	secretPathVariables = strings.Fields(`
		GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE KUBECONFIG
		DOCKER_CONFIG GNUPGHOME GH_CONFIG_DIR NETRC PGPASSFILE NPM_CONFIG_USERCONFIG npm_config_userconfig PIP_CONFIG_FILE SSH_AUTH_SOCK`)
)

// Secrets returns the usual credential files and folders, which need not exist,
// and the folder of the daemon's socket.
func Secrets(env []string) []string {
	paths := []string{fmt.Sprintf("/tmp/coppice-%d", os.Getuid()), "/etc/shadow", "/etc/ssl/private"}
	add := func(dir string, names ...string) {
		for _, name := range names {
			if path := filepath.Join(dir, name); filepath.IsAbs(path) && path != os.DevNull {
				paths = append(paths, path)
			}
		}
	}
	add(proc.Getenv(env, "HOME"), homeSecrets...)
	add(filepath.Join(proc.Getenv(env, "HOME"), "Library/Application Support"), macBrowsers...)
	add(xdgDir(env, "XDG_CONFIG_HOME", ".config"), configSecrets...)
	add(proc.Getenv(env, "CLAUDE_CONFIG_DIR"), ".credentials.json", ".claude.json", "settings.json", "projects")
	add(proc.Getenv(env, "CARGO_HOME"), "credentials", "credentials.toml")
	for _, name := range secretPathVariables {
		add("", filepath.SplitList(proc.Getenv(env, name))...)
	}
	return paths
}

// ownFolders returns where Coppice keeps the settings and the slots of every repository.
func ownFolders(env []string) []string {
	return []string{
		filepath.Join(xdgDir(env, "XDG_STATE_HOME", ".local/state"), "coppice"),
		filepath.Join(xdgDir(env, "XDG_CONFIG_HOME", ".config"), "coppice"),
	}
}

func xdgDir(env []string, variable, belowHome string) string {
	return cmp.Or(proc.Getenv(env, variable), filepath.Join(proc.Getenv(env, "HOME"), belowHome))
}

var (
	secretName = regexp.MustCompile(`(?i)TOKEN($|[^I])|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|API_?KEY|ASKPASS|WEBHOOK|` +
		`(^|_)(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|DSN|JWT|COOKIES?|HEADERS|SESSION|CREDS)($|_)|_PWD$|` +
		`^(ANTHROPIC_|SSH_|GIT_CONFIG_(COUNT|VALUE_)|(TMUX|STY|DISPLAY|XAUTHORITY|DOCKER_HOST|XDG_RUNTIME_DIR)$)`)
	secretValue = regexp.MustCompile(`^(sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w.-]{16,}$|PRIVATE KEY-----`)
	urlLogin    = regexp.MustCompile(`(https?://)[^/\s]+@|(://)[^/\s:]*:[^/\s]*@`)
)

// WithoutLogins removes user names and passwords from the URLs in text.
func WithoutLogins(text string) string { return urlLogin.ReplaceAllString(text, "$1$2") }

func withoutSecrets(env []string) (kept []string) {
	for _, variable := range proc.Without(env, proc.ProviderKeys(env)...) {
		name, value, _ := strings.Cut(variable, "=")
		if strings.Contains(value, "://") {
			variable = WithoutLogins(variable)
		}
		if !secretName.MatchString(name) && !secretValue.MatchString(value) {
			kept = append(kept, variable)
		}
	}
	return kept
}
