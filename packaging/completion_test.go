//go:build lab

package packaging_test

import (
	"strings"
	"testing"
)

// keystrokes starts the shell $1 on a pseudo-terminal, and gives it the set-up line $2. Then it
// types each further argument and a tab, and has the shell itself append the line to the file "lines".
const keystrokes = `
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; echo REA''DY"
zpty -r shell seen '*READY*'
shift 2
for typed; do
	zpty -w -n shell "$typed"$'\t'
	zpty -w shell $'\001echo \005 >>lines; echo DO\'\'NE'
	zpty -r shell seen '*DONE*'
done
zpty -d shell
`

func TestCompletionInRealShells(t *testing.T) {
	prefix := t.TempDir()
	shell(t, "..", `PREFIX=$1 scripts/install.sh`, prefix)
	lines := [][2]string{
		{"locktrial repo", "locktrial report"},
		{"locktrial report --red", "locktrial report --redact"},
		{"locktrial report --format=ju", "locktrial report --format=junit"},
		{"locktrial report --for activemq:lo", "locktrial report --for activemq:locking"},
		{"locktrial report -v sav", "locktrial report -v saved.json"},
		{"locktrial report --out=sav", "locktrial report --out=saved.json"},
		{"locktrial run --only flock.blocks,fcntl.upg", "locktrial run --only flock.blocks,fcntl.upgrade"},
		{"locktrial explain prome", "locktrial explain prometheus"},
	}
	for name, start := range map[string][]string{
		"bash": {"bash --norc", `. "$SHARE/bash-completion/completions/locktrial"`},
		"zsh":  {"zsh -f", `bindkey -e; fpath=("$SHARE/zsh/site-functions" $fpath); autoload compinit; compinit -u -D`},
		"fish": {"fish --no-config", `set fish_autosuggestion_enabled 0; set -p fish_complete_path "$SHARE/fish/vendor_completions.d"`},
	} {
		t.Run(name, func(t *testing.T) {
			args, want := append([]string{prefix, keystrokes}, start...), ""
			for _, line := range lines {
				args, want = append(args, line[0]), want+line[1]+"\n"
			}
			got := shell(t, t.TempDir(), `export PATH="$1/bin:$PATH" SHARE="$1/share" HOME="$PWD" TERM=xterm
				script=$2; shift 2; : >saved.json; timeout 60 zsh -fc "$script" zsh "$@"; cat lines`, args...)
			if strings.TrimSpace(got) != strings.TrimSpace(want) {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
		})
	}
}
