from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('conversations', '0003_language'),
    ]

    operations = [
        migrations.AddField(
            model_name='turn',
            name='is_early',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name='conversation',
            name='status',
            field=models.CharField(blank=True, choices=[('answered', 'Answered'), ('blocked', 'Blocked'), ('escalated', 'Handed over'), ('awaiting_approval', 'Awaiting approval'), ('awaiting_confirmation', 'Awaiting confirmation'), ('with_human', 'With a person')], max_length=30),
        ),
    ]
