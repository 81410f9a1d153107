package ui

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// knownProgram says which words on the command line of a program that reaches hosts cannot be a secret.
type knownProgram struct {
	// switches take no value, and valued are the flags whose values are harmless.
	switches, valued string
	// operands is how many words name a host, a container or a subcommand, before the command that it runs there.
	operands int
}

var (
	containerTool = knownProgram{"-i -t -it -T --interactive", "-u --user -w --workdir --context", 2}
	clusterTool   = knownProgram{"-i -q --stdin", "-n --namespace -c --container --context --kubeconfig", 2}
	knownPrograms = map[string]knownProgram{
		"ssh":     {"-4 -6 -A -a -C -K -k -q -T -t -v -x", "-F -i -J -l -p -S -b -c", 1},
		"sshpass": {"-e", "-f", 0},
		"env":     {"-i", "-u", 0},
		"sudo":    {"-n -E -H -i", "-u -g", 0},
		"unshare": {"-m -n -u -i -p -f -r -U", "", 0},
		"nsenter": {"-a -m -n -u -i -p", "-t --target", 0},
		"ip":      {"", "", 3},
		"docker":  containerTool, "podman": containerTool, "lxc": containerTool, "incus": containerTool,
		"kubectl": clusterTool, "oc": clusterTool,
	}
	harmlessSSHOptions = strings.Fields(`batchmode checkhostip compression connecttimeout controlmaster controlpath
		controlpersist hostkeyalias hostname identitiesonly identityfile loglevel passwordauthentication port
		preferredauthentications proxyjump serveralivecountmax serveraliveinterval stricthostkeychecking user
		userknownhostsfile`)

	// commandWord takes all the rest as one word from where a quote is left open, or the shell would run or expand something.
	commandWord = regexp.MustCompile(`\S*(?:\$[({]|\x60)(?s:.*)|` + shellWord + `|['"\\](?s:.*)`)
	// plainWord has no quote, no variable and nothing else that could wrap further words.
	plainWord = regexp.MustCompile(`^[\pL\pN_./~@:,%+-]+$`)
	// password is stricter than MaskSource, which must leave a path such as server:/pool/@home alone.
	password = regexp.MustCompile(`^((?:\w+://)?[^:@/]+:)[^/].*@`)
	// nameAndValue matches the assignment of a variable, and a long flag with its value.
	nameAndValue = regexp.MustCompile(`^((?:--)?[A-Za-z_][\w-]*)=(?s:(.*))$`)
)

// HarmlessParts returns a command that reaches a host, with a mask for each word that is not known to be harmless.
// A secret can have any name and any shape, so only what is known can be kept.
func HarmlessParts(command string) string {
	return strings.Join(harmlessCommand(commandWord.FindAllString(command, -1)), " ")
}

// WithoutSecrets masks, in the message of a command that failed, the words of that command which HarmlessParts would
// mask.
func WithoutSecrets(message, command string) string {
	const shortest = 4 // a shorter piece would garble the message
	pieces := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("='\"`$(){}", r) })
	}
	harmless := pieces(HarmlessParts(command))
	for _, piece := range pieces(command) {
		if len(piece) >= shortest && !slices.Contains(harmless, piece) {
			message = strings.ReplaceAll(message, piece, Mask)
		}
	}
	return MaskCommand(message)
}

// harmlessCommand takes words that begin with variables, or with a program.
func harmlessCommand(words []string) []string {
	if len(words) == 0 {
		return nil
	} else if variable := nameAndValue.FindStringSubmatch(words[0]); variable != nil {
		rest := harmlessCommand(words[1:])
		// What seems to be the program may be the rest of a value that lacks its quotes.
		if len(rest) > 0 && !nameAndValue.MatchString(rest[0]) && !isKnown(rest[0]) {
			rest = []string{Mask}
		}
		return append([]string{variable[1] + "=" + Mask}, rest...)
	} else if !plainWord.MatchString(words[0]) {
		return []string{Mask}
	}
	if !isKnown(words[0]) && len(words) > 1 {
		return []string{words[0], Mask}
	}
	return append([]string{words[0]}, knownPrograms[path.Base(words[0])].harmlessArguments(words[1:])...)
}

func isKnown(program string) bool {
	_, known := knownPrograms[path.Base(program)]
	return known
}

func (p knownProgram) harmlessArguments(words []string) (kept []string) {
	is := func(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
	for i := 0; i < len(words); i++ {
		word, value := words[i], ""
		if i+1 < len(words) {
			value = words[i+1]
		}
		flag, joined, _ := strings.Cut(word, "=")
		switch {
		case word == "--" || is(word, p.switches), is(flag, p.valued) && plainWord.MatchString(joined):
			kept = append(kept, word)
		case is(word, p.valued) && plainWord.MatchString(value), word == "-o" && harmlessSSHOption(value):
			kept, i = append(kept, word, MaskSource(value)), i+1
		case strings.HasPrefix(word, "-o") && harmlessSSHOption(word[2:]):
			kept = append(kept, MaskSource(word))
		case !strings.HasPrefix(word, "-") && p.operands == 0:
			return append(kept, harmlessCommand(words[i:])...)
		case !strings.HasPrefix(word, "-") && plainWord.MatchString(word):
			kept, p.operands = append(kept, password.ReplaceAllString(MaskSource(word), "${1}"+Mask+"@")), p.operands-1
		default:
			// It is not known how many of the next words belong to this one.
			return append(kept, Mask)
		}
	}
	return kept
}

func harmlessSSHOption(option string) bool {
	name, value, _ := strings.Cut(option, "=")
	return slices.Contains(harmlessSSHOptions, strings.ToLower(name)) && plainWord.MatchString(value)
}
