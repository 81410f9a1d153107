package matrix

import (
	"strings"
	"testing"
)

func load(t *testing.T, files ...string) *Profiles {
	t.Helper()
	profiles, err := Load(files...)
	if err != nil {
		t.Fatal(err)
	}
	return profiles
}

func TestBuiltInProfilesAreComplete(t *testing.T) {
	var names []string
	for _, profile := range load(t).All() {
		names = append(names, profile.Name)
		if profile.Versions == "" {
			t.Errorf("%s names no versions", profile.Name)
		}
		for _, rule := range profile.Rules {
			if rule.Source == "" {
				t.Errorf("%s: %s.%s has no source", profile.Name, rule.Aspect, rule.Name)
			}
		}
	}
	const want = "activemq activemq-native-locker artemis artemis-legacy etcd flock-cron ibm-mq kafka lucene postgresql prometheus qpid sqlite"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %s", got)
	}
}
