# Counts one day's requests by status, each night at 02:30 in Berlin. The sample logs cover three days:
#
#   kubectl apply -f examples/kubernetes/recurring.yaml
#   orrery job backfill default/daily-statuses --from 2026-12-01 --to 2026-12-03
#   orrery fs cat /out/statuses/2026-12-01.csv
apiVersion: orrery.dev/v1alpha1
kind: RecurringJob
metadata:
  name: daily-statuses
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Berlin
  timeParameters:
    today: localDate
  jobTemplate:
    spec:
      script: |
        DECLARE EXTERNAL @today DateTime = new DateTime(2026, 12, 2);
        DECLARE @yesterday DateTime = @today.AddDays(-1);

        @logged =
            EXTRACT request string, at DateTime, account int?, url string, status int, ms int, day DateTime
            FROM "/samples/logs/{day:yyyy}-{day:MM}-{day:dd}/{*}.tsv"
            USING Extractors.Tsv();

        @statuses =
            SELECT status, COUNT(*) AS requests
            FROM @logged
            WHERE day == @yesterday
            GROUP BY status;

        OUTPUT @statuses
        TO "/out/statuses/" + @yesterday.ToString("yyyy-MM-dd") + ".csv"
        ORDER BY status
        USING Outputters.Csv(outputHeader: true);
