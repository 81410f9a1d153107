package ui

import "testing"

func TestSecretsAreMaskedAndTheRestIsKept(t *testing.T) {
	for _, c := range []struct {
		mask       func(string) string
		text, want string
	}{
		{MaskOption, "password=hunter2", "password=REDACTED"},
		{MaskOption, "secret=AQD==", "secret=REDACTED"},
		{MaskOption, "pass2=x", "pass2=REDACTED"},
		{MaskOption, "sec=krb5p", "sec=krb5p"},
		{MaskOption, "addr=fe80::1%eth0", "addr=fe80::1%eth0"},
		{MaskSource, "//mq:hunter2@filer/share", "//mq:REDACTED@filer/share"},
		{MaskSource, "redis://u:p/w@db:6379/1", "redis://u:REDACTED@db:6379/1"},
		{MaskSource, "ssh://mq@filer:/srv", "ssh://mq@filer:/srv"},
		{MaskSource, "filer:/srv/nfs", "filer:/srv/nfs"},
		{MaskCommand, "sshpass -p 'a b' ssh -p 22", "sshpass -p REDACTED ssh -p 22"},
		{MaskCommand, "MY_AUTH=x relay --api-key y -pw z -H 'Authorization: Bearer t'", "MY_AUTH=REDACTED relay --api-key REDACTED -pw REDACTED -H 'Authorization: Bearer REDACTED'"},
		{MaskCommand, "SSHPASS=x sshpass -e ssh", "SSHPASS=REDACTED sshpass -e ssh"},
		{MaskCommand, "kubectl --token abc --password=d exec -i p --", "kubectl --token REDACTED --password=REDACTED exec -i p --"},
		{MaskCommand, "ssh -o StrictHostKeyChecking=no -o PasswordAuthentication=no -i key", "ssh -o StrictHostKeyChecking=no -o PasswordAuthentication=no -i key"},
	} {
		if got := c.mask(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}
